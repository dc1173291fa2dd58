// Whose turn it is in a rollout. It knows waves and their pace, and nothing of what is rolled out.
import pMap from 'p-map';
import type { TargetState } from '../../contract/staged.ts';
import type { Order, Target, Wave } from '../../model/rollout.ts';

/** What is next for a cluster that has no run under way. */
export type Turn =
  | { state: 'Pending'; order: Order }
  | { state: 'Waiting'; waitsFor: NonNullable<Target['waitsFor']>; message: string }
  | { state: 'Soaking' | 'Failed' | 'Skipped'; message?: string }
  | { state: 'Passed' };

export interface Rules {
  turnOf(target: Target): Promise<Turn>;
  /** Otherwise it only takes note of what has happened. */
  mayStart: boolean;
  needsApprovalAfter(wave: number): boolean;
  newRunId(): string;
}

export interface Decision {
  waves: Wave[];
  /** How many of them have begun. */
  begun: number;
  /** `held`: nothing can be done until a cluster stops waiting. */
  standing: 'busy' | 'failed' | 'held' | 'unapproved' | 'done';
}

interface Judged {
  target: Target;
  /** What it would start, given room. */
  order?: Order;
  hadRoom?: boolean;
}

function isIn({ state }: Target, ...states: TargetState[]): boolean {
  return state !== undefined && states.includes(state);
}

export function isOver(target: Target): boolean {
  return isIn(target, 'Passed', 'Failed', 'Skipped');
}

async function judge(target: Target, { turnOf }: Rules): Promise<Judged> {
  if (isOver(target)) return { target };
  if (target.status === 'RUNNING') return { target: { ...target, state: 'Running' } };
  const turn = await turnOf(target);
  const rest = { ...target, waitsFor: undefined, message: undefined };
  if (turn.state !== 'Pending') return { target: { ...rest, ...turn } };
  return {
    target: { ...rest, state: 'Pending' },
    order: turn.order,
    hadRoom: isIn(target, 'Running', 'Soaking'),
  };
}

/** A cluster keeps its place until it has soaked, so those that catch up do so no faster than the largest wave did. */
function fillRoom(begun: Judged[][], { newRunId }: Rules): void {
  const all = begun.flat();
  const taken = all.filter(({ target }) => isIn(target, 'Running', 'Soaking')).length;
  const room = Math.max(...begun.map((wave) => wave.length)) - taken;
  const wanting = all.filter(({ order }) => order).sort((a, b) => Number(b.hadRoom) - Number(a.hadRoom));
  for (const each of wanting.slice(0, Math.max(room, 0))) {
    const claim = { order: each.order, executionId: newRunId(), isClaimed: true, refusedAt: undefined };
    each.target = { ...each.target, ...claim, state: 'Running', status: 'RUNNING' };
    each.order = undefined;
  }
}

/**
 * Clusters that wait hold no later wave back, unless that would go untried: nothing has passed at all, or nothing in
 * this wave has and a window is bound to open.
 */
function isUnproven(begun: Target[][]): boolean {
  const waiting = begun.flat().filter((target) => isIn(target, 'Waiting'));
  const hasPassed = (targets: Target[]): boolean => targets.some((target) => isIn(target, 'Passed'));
  const last = begun.at(-1) ?? [];
  if (!hasPassed(begun.flat())) return waiting.length > 0;
  return !hasPassed(last) && last.some(({ waitsFor }) => waitsFor === 'window');
}

/** The runs that it claims are only noted. Whoever stores the result starts them. */
export async function decide(stored: Wave[], rules: Rules): Promise<Decision> {
  const judgeAll = ({ targets }: Wave): Promise<Judged[]> =>
    pMap(targets, (target) => judge(target, rules), { concurrency: 16 });
  const hasBegun = ({ targets }: Wave): boolean =>
    targets.some(({ state, executionId }) => executionId ?? (state && state !== 'Skipped'));
  const begun = await pMap(stored.slice(0, stored.findLastIndex(hasBegun) + 1), judgeAll, { concurrency: 1 });
  const targets = (): Target[][] => begun.map((wave) => wave.map(({ target }) => target));
  const any = (test: (target: Target) => boolean): boolean => targets().flat().some(test);
  const ending = (standing: Decision['standing']): Decision => ({
    waves: stored.map((wave, index) => ({ ...wave, targets: targets()[index] ?? wave.targets })),
    begun: begun.length,
    standing,
  });

  for (;;) {
    if (any((target) => isIn(target, 'Failed'))) return ending('failed');
    if (rules.mayStart) fillRoom(begun, rules);
    if (any((target) => isIn(target, 'Pending', 'Running', 'Soaking') || target.waitsFor === 'lock'))
      return ending('busy');
    const next = stored[begun.length];
    if (!next) return ending(any((target) => isIn(target, 'Waiting')) ? 'held' : 'done');
    if (isUnproven(targets())) return ending('held');
    if (rules.needsApprovalAfter(begun.length)) return ending('unapproved');
    if (!rules.mayStart) return ending('busy');
    begun.push(await judgeAll(next));
  }
}
