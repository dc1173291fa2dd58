// Turns Step Functions' flat history into the runs of each state.
import { z } from 'zod';
import type { HistoryEvent } from '../../shared/contract/history.ts';

export type RunStatus = 'running' | 'succeeded' | 'failed' | 'aborted' | 'lingering';

/** One call of a Task's function. */
export interface Attempt {
  id: number;
  startedAt: string;
  input?: string;
  output?: string;
  error?: string;
  cause?: string;
}

/** One visit to a state. A state in a Map or a loop has several. */
export interface StateRun {
  /** That of the event that entered it. */
  id: number;
  name: string;
  type: string;
  status: RunStatus;
  startedAt: string;
  endedAt?: string;
  /** The host, or the batch of hosts, of a Map's item. */
  label?: string;
  attempts: Attempt[];
  /** What the step itself said, where the history does not have that. */
  report?: string;
  /** The run of the Map or Parallel around it. */
  parent?: StateRun;
}

const ENDINGS: Record<string, RunStatus> = { Succeeded: 'succeeded', Failed: 'failed', Aborted: 'aborted' };
const itemSchema = z.object({ batch: z.object({ label: z.string() }) });

export function parseJson(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function hasEnded(events: HistoryEvent[]): boolean {
  return /^Execution(Succeeded|Failed|Aborted|TimedOut)$/.test(events.at(-1)?.type ?? '');
}

function outwards(run: StateRun | undefined): StateRun[] {
  return run ? [run, ...outwards(run.parent)] : [];
}

function end(run: StateRun, status: RunStatus, at: string): void {
  if (run.status === 'running') Object.assign(run, { status, endedAt: at });
}

function noteCall(
  run: StateRun,
  outcome: string,
  { id, at, input, output, error, cause }: HistoryEvent,
): void {
  if (outcome === 'Scheduled') run.attempts.push({ id, startedAt: at, input });
  const attempt = run.attempts.at(-1);
  if (!attempt) return;
  if (outcome === 'Succeeded') attempt.output = output;
  if (!/Failed|TimedOut/.test(outcome)) return;
  Object.assign(attempt, { error: error ?? outcome, cause });
  // No event says that a failure is the last, but this one is never retried.
  if (error === 'Keelson.Failed') end(run, 'failed', at);
}

/** Applies an event to the runs that are open on its branch, and returns the innermost that stays open. */
function advance(current: StateRun | undefined, event: HistoryEvent): StateRun | undefined {
  const { type, name, at } = event;
  const line = outwards(current);

  const [, call] = /^(?:LambdaFunction|Task(?!State))(\w+)$/.exec(type) ?? [];
  if (call && current) noteCall(current, call, event);

  if (type.endsWith('StateExited')) {
    const run = line.find((open) => open.name === name);
    // A state whose error was caught is exited too.
    if (run) end(run, run.attempts.at(-1)?.error ? 'failed' : 'succeeded', at);
    return run?.parent;
  }

  const [, kind, outcome = ''] =
    /^(MapIteration|\w+State|Execution)(Succeeded|Failed|Aborted)$/.exec(type) ?? [];
  const status = ENDINGS[outcome];
  if (!status) return current;
  const owner = line.find((open) =>
    kind === 'MapIteration' ? open.name === name : `${open.type}State` === kind && open.status === 'running',
  );
  if (!owner && kind !== 'Execution') return current;
  // A failure reaches its Map or Parallel with no event for the states that it leaves on the way.
  for (const inner of owner ? line.slice(0, line.indexOf(owner)) : line) end(inner, status, at);
  if (owner && kind !== 'MapIteration') end(owner, status, at);
  return owner;
}

/** Branches interleave in a history, so each event is placed by the one that led to it, and never by order. */
export function runsOf(events: HistoryEvent[]): StateRun[] {
  const runs: StateRun[] = [];
  const openAfter = new Map<number, StateRun | undefined>();
  for (const event of events) {
    const current = openAfter.get(event.previousEventId);
    const [, type] = /^(\w+)StateEntered$/.exec(event.type) ?? [];
    if (!type) {
      openAfter.set(event.id, advance(current, event));
      continue;
    }
    const { id, name = '', at: startedAt, input } = event;
    const label =
      current?.type === 'Map' ? itemSchema.safeParse(parseJson(input)).data?.batch.label : undefined;
    const run: StateRun = {
      id,
      name,
      type,
      status: 'running',
      startedAt,
      label,
      attempts: [],
      parent: current,
    };
    runs.push(run);
    openAfter.set(id, run);
  }

  const last = events.at(-1);
  for (const run of runs) {
    const cutOffAt = run.parent?.endedAt ?? (hasEnded(events) ? last?.at : undefined);
    if (cutOffAt) end(run, 'aborted', cutOffAt);
  }
  return runs;
}

/** The step to show unasked: the first that failed, since later ones repeat it, or else the latest at work. */
export function mostTelling(runs: StateRun[]): StateRun | undefined {
  const tasks = runs.filter(({ type }) => type === 'Task');
  const withStatus = (wanted: RunStatus): StateRun[] => tasks.filter(({ status }) => status === wanted);
  return withStatus('failed')[0] ?? withStatus('running').at(-1) ?? withStatus('aborted')[0] ?? tasks.at(-1);
}

/** Lambda wraps a function's message in JSON. */
export function messageOf({ cause = '' }: Attempt): string {
  return z.object({ errorMessage: z.string() }).safeParse(parseJson(cause)).data?.errorMessage ?? cause;
}
