import { setTimeout as sleep } from 'node:timers/promises';
import type { KeelsonClient } from '../shared/contract/client.ts';
import type { Execution, ExecutionDetail, ProgressEvent } from '../shared/contract/execution.ts';
import { isCapable, paint, printable } from './colour.ts';
import { formatPlan } from './format-plan.ts';
import { formatRunning, subjectOf, underWay } from './format-running.ts';
import { indent, tell } from './output.ts';

/** The pause between readings doubles, up to the second. An embedded home cuts it short when the execution ends. */
const POLL_MS = { first: 250, longest: 1000 };
/** Steps on different machines stamp their own events, so a late one can sort before the last that was read. */
const OVERLAP_MS = 5000;

export const EXIT_INTERRUPTED = 130;
/** A step that is done may still bring bad news, such as a host that could not be inspected. */
const STYLES = { started: undefined, waiting: 'yellow', done: undefined, failed: 'red' } as const;

export function formatEvent(event: ProgressEvent, startedAt: string): string {
  const { at, state, message } = event;
  const seconds = ((Date.parse(at) - Date.parse(startedAt)) / 1000).toFixed(1).padStart(6);
  const text = { started: '...', waiting: `waiting: ${message}`, done: message, failed: 'FAILED' }[state];
  const outcome = paint(STYLES[state], text.split('\n')[0] ?? '');
  return `${paint('dim', `${seconds}s`)}  ${subjectOf(event).padEnd(30)} ${outcome}`;
}

/** Lines that stay. On a terminal, what is under way is kept in one more line below them. */
class ProgressView {
  readonly latest = new Map<string, ProgressEvent>();
  private readonly lastWait = new Map<string, string>();
  private readonly isLive = isCapable(process.stderr);

  constructor(private readonly startedAt: string) {}

  add(event: ProgressEvent): void {
    const subject = subjectOf(event);
    const isRetry = this.latest.get(subject)?.state === 'waiting' && event.state === 'started';
    const isSameWait = event.state === 'waiting' && this.lastWait.get(subject) === event.message;
    if (event.state === 'waiting') this.lastWait.set(subject, event.message);
    this.latest.set(subject, event);
    if (isRetry || isSameWait || (this.isLive && event.state === 'started')) return;
    this.clear();
    tell(formatEvent(event, this.startedAt));
  }

  refresh(): void {
    if (!this.isLive) return;
    const seconds = Math.max(0, (Date.now() - Date.parse(this.startedAt)) / 1000).toFixed(0);
    const line = `${seconds.padStart(6)}s  ${underWay(this.latest.values()).map(subjectOf).join(', ')} ...`;
    this.clear();
    // A line that wraps cannot be cleared. Some terminals give their width as 0.
    process.stderr.write(printable(line.slice(0, (process.stderr.columns || 80) - 1), process.stderr));
  }

  clear(): void {
    if (this.isLive) process.stderr.write('\r\u001b[K');
  }
}

function describeInterruption({ cluster, id, operation }: Execution, steps: string[]): string {
  const reassurance = operation === 'plan' ? ' It is only a plan, and changes nothing.' : '';
  return [
    `${paint('yellow', 'The execution goes on.')}${reassurance}`,
    ...(steps.length > 0 ? ['Still running:', ...steps.map(indent)] : []),
    `Follow it:  keelson executions ${cluster} ${id} --follow`,
    `Stop it:    keelson cancel ${cluster} ${id}`,
  ].join('\n');
}

/** Shows an execution's progress until it ends. With `showPlan`, its plan is shown as soon as there is one. */
export async function follow(
  client: KeelsonClient,
  started: Execution,
  { showPlan = false } = {},
): Promise<ExecutionDetail> {
  const { cluster, id, operation, consoleUrl } = started;
  tell(`Execution ${id} (${operation} ${cluster})${consoleUrl ? `\n${consoleUrl}` : ''}`);
  const view = new ProgressView(started.startedAt);
  const interrupted = (): void => {
    view.clear();
    tell(describeInterruption(started, formatRunning(view.latest.values())));
    process.exit(EXIT_INTERRUPTED);
  };
  process.once('SIGINT', interrupted);

  const seen = new Set<string>();
  let after: string | undefined;
  try {
    for (let pauseMs = POLL_MS.first; ; pauseMs = Math.min(2 * pauseMs, POLL_MS.longest)) {
      const nextPollAt = performance.now() + pauseMs;
      // The execution is read first, so that no event from before its end is missed.
      const execution = await client.execution(cluster, id, pauseMs);
      for (const event of await client.progress(cluster, id, after)) {
        if (seen.has(event.id)) continue;
        seen.add(event.id);
        view.add(event);
        after = new Date(Date.parse(event.at) - OVERLAP_MS).toISOString();
      }
      if (showPlan && execution.plan) {
        view.clear();
        tell(`\n${formatPlan(execution.plan)}\n`);
        showPlan = false;
      }
      if (execution.status !== 'RUNNING') return execution;
      view.refresh();
      await sleep(Math.max(0, nextPollAt - performance.now()));
    }
  } finally {
    view.clear();
    process.off('SIGINT', interrupted);
  }
}

export function describeFailure({ operation, cluster, status, failure }: Execution): string {
  const verb = status === 'FAILED' ? 'failed' : 'was stopped';
  return `The ${operation} of ${cluster} ${verb}${failure?.step ? ` at "${failure.step}"` : ''}:\n${indent(failure?.message ?? status)}`;
}

export function requireSuccess(execution: Execution): void {
  if (execution.status !== 'SUCCEEDED') throw new Error(describeFailure(execution));
}
