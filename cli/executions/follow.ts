import { setTimeout as sleep } from 'node:timers/promises';
import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { Execution, ExecutionDetail } from '../../shared/contract/execution.ts';
import { formatPlan } from '../apply/format-plan.ts';
import { paint } from '../terminal/colour.ts';
import { indent, tell } from '../terminal/output.ts';
import { formatRunning } from './format-running.ts';
import { ProgressView } from './progress-view.ts';

/** The pause between readings doubles, up to the second. An embedded home cuts it short when the execution ends. */
const POLL_MS = { first: 250, longest: 1000 };
/** Steps on different machines stamp their own events, so a late one can sort before the last that was read. */
const OVERLAP_MS = 5000;

export const EXIT_INTERRUPTED = 130;

/** Shows each of an execution's events once. */
class Watch {
  readonly view: ProgressView;
  private readonly seen = new Set<string>();
  private after?: string;

  constructor(
    private readonly client: KeelsonClient,
    private readonly execution: Execution,
    margin?: string,
  ) {
    this.view = new ProgressView(execution.startedAt, margin);
  }

  async catchUp(): Promise<void> {
    for (const event of await this.client.progress(this.execution.cluster, this.execution.id, this.after)) {
      if (this.seen.has(event.id)) continue;
      this.seen.add(event.id);
      this.view.add(event);
      this.after = new Date(Date.parse(event.at) - OVERLAP_MS).toISOString();
    }
  }
}

/** While an execution waits for the lock, the holder's steps are all that happens, so they are shown beside a margin. */
class LockHolder {
  private current?: { id: string; watch: Watch };

  constructor(
    private readonly client: KeelsonClient,
    private readonly waiter: Execution,
  ) {}

  get view(): ProgressView | undefined {
    return this.current?.watch.view;
  }

  async find(): Promise<void> {
    if (this.current) return;
    const { cluster } = this.waiter;
    // The holder may have destroyed the cluster.
    const id = (await this.client.status(cluster).catch(() => undefined))?.activeExecution;
    if (!id || id === this.waiter.id) return;
    const holder = await this.client.execution(cluster, id);
    if (holder.status !== 'RUNNING') return;
    this.current = { id, watch: new Watch(this.client, holder, '  | ') };
    this.view?.tell(
      `Execution ${id} (${holder.operation} ${cluster}), from ${holder.startedAt}, goes first.`,
    );
  }

  async catchUp(): Promise<void> {
    if (!this.current) return;
    const holder = await this.client.execution(this.waiter.cluster, this.current.id);
    await this.current.watch.catchUp();
    if (holder.status === 'RUNNING') return;
    this.view?.tell(holder.status === 'SUCCEEDED' ? 'It succeeded.' : describeFailure(holder));
    this.current = undefined;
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
  const watch = new Watch(client, started);
  const { view } = watch;
  const holder = new LockHolder(client, started);
  const interrupted = (): void => {
    view.clear();
    tell(describeInterruption(started, formatRunning(view.latest.values())));
    process.exit(EXIT_INTERRUPTED);
  };
  process.once('SIGINT', interrupted);

  try {
    for (let pauseMs = POLL_MS.first; ; pauseMs = Math.min(2 * pauseMs, POLL_MS.longest)) {
      const nextPollAt = performance.now() + pauseMs;
      // The execution is read first, so that no event from before its end is missed.
      const execution = await client.execution(cluster, id, pauseMs);
      await holder.catchUp();
      await watch.catchUp();
      if (showPlan && execution.plan) {
        view.clear();
        tell(`\n${formatPlan(execution.plan)}\n`);
        showPlan = false;
      }
      if (execution.status !== 'RUNNING') return execution;
      if (view.latest.get('Lock')?.state === 'waiting') await holder.find();
      (holder.view ?? view).refresh();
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
