// Progress events, paired into the bars of a timeline.
import type { ProgressEvent } from '../../shared/contract/execution.ts';
import type { RunStatus, StateRun } from './runs.ts';

export interface Span {
  id: string;
  step: string;
  status: RunStatus;
  from: number;
  to: number;
  message: string;
}

export interface Track {
  /** Absent for the steps that work on the whole cluster. */
  host?: string;
  /** Steps that run side by side each need a lane. */
  lanes: Span[][];
}

const STATUS_AFTER = { started: 'running', waiting: 'running', done: 'succeeded', failed: 'failed' } as const;

function spansOf(events: ProgressEvent[], until: number, unfinished: RunStatus): Span[] {
  const spans: Span[] = [];
  for (const { id, at, step, state, message } of events) {
    // A retry goes on with the bar of the attempt before it.
    let span = spans.findLast((open) => open.step === step && open.status === 'running');
    if (!span) {
      span = { id, step, status: 'running', from: Date.parse(at), to: until, message };
      spans.push(span);
    }
    span.status = STATUS_AFTER[state];
    span.message = message || span.message;
    if (span.status !== 'running') span.to = Date.parse(at);
  }
  return spans.map((span) => (span.status === 'running' ? { ...span, status: unfinished } : span));
}

function lanesOf(spans: Span[]): Span[][] {
  const lanes: Span[][] = [];
  for (const span of spans) {
    const free = lanes.find((lane) => (lane.at(-1)?.to ?? 0) <= span.from);
    if (free) free.push(span);
    else lanes.push([span]);
  }
  return lanes;
}

/** The cluster's own track, then those of hosts that failed, then the rest by name. */
export function tracksOf(events: ProgressEvent[], until: number, unfinished: RunStatus): Track[] {
  const byHost = new Map<string | undefined, ProgressEvent[]>();
  for (const event of events) byHost.set(event.host, [...(byHost.get(event.host) ?? []), event]);
  const rank = ({ host, lanes }: Track): number =>
    host === undefined ? 0 : lanes.flat().some(({ status }) => status === 'failed') ? 1 : 2;
  return [...byHost]
    .map(([host, own]) => ({ host, lanes: lanesOf(spansOf(own, until, unfinished)) }))
    .sort((a, b) => rank(a) - rank(b) || (a.host ?? '').localeCompare(b.host ?? '', 'en', { numeric: true }));
}

/** A batch's label names only its first host, and cuts a long name short, so the events have to say who failed. */
export function failedHosts({ label, startedAt, endedAt }: StateRun, events: ProgressEvent[]): string[] {
  if (label === undefined) return [];
  if (events.some(({ host }) => host === label)) return [label];
  const during = events.filter(({ at }) => at >= startedAt && at <= (endedAt ?? at));
  const latest = new Map(during.map(({ host, state }) => [host, state]));
  return [...latest].flatMap(([host, state]) =>
    host && (state === 'failed' || state === 'waiting') ? host : [],
  );
}
