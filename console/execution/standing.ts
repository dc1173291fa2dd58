import type { Execution, ExecutionStatus } from '../../shared/contract/execution.ts';
import type { Standing } from '../ui/tone.ts';
import type { GraphNode } from './graph.ts';
import type { RunStatus, StateRun } from './runs.ts';

export const EXECUTION_STANDINGS: Record<ExecutionStatus, Standing> = {
  RUNNING: { tone: 'busy', text: 'Running' },
  SUCCEEDED: { tone: 'good', text: 'Succeeded' },
  FAILED: { tone: 'bad', text: 'Failed' },
  ABORTED: { tone: 'warn', text: 'Cancelled' },
  TIMED_OUT: { tone: 'bad', text: 'Timed out' },
};

/** In the order in which one run speaks for all of a step's. */
export const RUN_STANDINGS: Record<RunStatus, Standing> = {
  failed: { tone: 'bad', text: 'Failed' },
  running: { tone: 'busy', text: 'Running' },
  lingering: { tone: 'busy', text: 'Still at work' },
  aborted: { tone: 'warn', text: 'Stopped' },
  succeeded: { tone: 'good', text: 'Succeeded' },
};

export const NOT_RUN: Standing = { tone: 'idle', text: 'Not run' };

export function worstOf(runs: StateRun[]): StateRun | undefined {
  return Object.keys(RUN_STANDINGS).flatMap(
    (status) => runs.findLast((run) => run.status === status) ?? [],
  )[0];
}

/** A step whose Map or loop goes on is still at work between two of its runs. */
export function standingOf({ id, name }: GraphNode, runs: StateRun[]): Standing {
  const own = runs.filter((run) => run.name === name);
  const around = runs.filter((run) => run.name === id && run.status === 'running');
  const worst = own.length > 0 ? worstOf([...own, ...around]) : undefined;
  return worst ? RUN_STANDINGS[worst.status] : NOT_RUN;
}

/** From the first start to the last end. */
export function elapsed(runs: Pick<StateRun, 'startedAt' | 'endedAt'>[], now: number): number {
  const ends = runs.map(({ endedAt }) => (endedAt ? Date.parse(endedAt) : now));
  return Math.max(...ends) - Math.min(...runs.map(({ startedAt }) => Date.parse(startedAt)));
}

export function titleOf({ operation, repair, snapshot, maintenance }: Execution): string {
  if (operation === 'snapshot') return snapshot === undefined ? 'List snapshots' : 'Save snapshot';
  if (operation === 'converge' && repair) return 'Reconcile';
  return (maintenance ?? operation).replace(/^./, (letter) => letter.toUpperCase());
}
