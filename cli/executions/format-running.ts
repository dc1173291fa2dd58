import type { ProgressEvent } from '../../shared/contract/execution.ts';
import { someOf } from '../../shared/contract/plan-text.ts';

const MAX_NAMED_HOSTS = 10;

export function subjectOf({ step, host }: ProgressEvent): string {
  return host ? `${step} ${host}` : step;
}

/** Of events in their order, the last of each step and host that has not ended. */
export function underWay(events: Iterable<ProgressEvent>): ProgressEvent[] {
  const latest = new Map([...events].map((event) => [subjectOf(event), event]));
  return [...latest.values()].filter(({ state }) => state === 'started' || state === 'waiting');
}

/** A line for each step that is under way, with its hosts. */
export function formatRunning(events: Iterable<ProgressEvent>): string[] {
  const running = underWay(events);
  return [...new Set(running.map(({ step }) => step))].map((step) => {
    const hosts = running.flatMap((event) => (event.step === step && event.host) || []);
    return hosts.length > 0 ? `${step} on ${someOf(hosts, MAX_NAMED_HOSTS)}` : step;
  });
}
