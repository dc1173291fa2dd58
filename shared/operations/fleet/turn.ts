// When a staged rollout may work on a cluster, and when it has proved itself there.

import { EVERY_CLUSTER } from '../../contract/access.ts';
import { someOf } from '../../contract/plan-text.ts';
import { type Labels, matches } from '../../contract/selector.ts';
import { verdictOn } from '../../health/standing.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Order, Staged, Target } from '../../model/rollout.ts';
import { isSuspended } from '../../model/schedule.ts';
import type { Spec } from '../../spec/schema.ts';
import { isOpen } from '../../spec/window.ts';
import type { Turn } from './engine.ts';
import { hopsOf, isMidway, obstacleTo } from './task.ts';

export interface Scene {
  rollout: Staged;
  /** Undefined if the home has none of the name. */
  cluster?: Cluster;
  /** The one that it has now. It is sealed, and so is read only once nothing else stands in the way. */
  spec(): Promise<Spec | undefined>;
  nowMs: number;
}

const LOOK: Turn = { state: 'Pending', order: { purpose: 'look' } };

export function isSelected(
  { selector, selectors }: Pick<Staged, 'selector' | 'selectors'>,
  labels: Labels = {},
): boolean {
  const picks = (each: string): boolean => each === EVERY_CLUSTER || matches(each, labels);
  return picks(selector ?? EVERY_CLUSTER) && selectors.some(picks);
}

/** From the last look at it. Undefined if that found all well. */
function troubleOf({ health }: Cluster): { message: string; seenAt: number } | undefined {
  const { status, message, observedAt = '' } = verdictOn(health?.checks ?? []);
  return status === 'True'
    ? undefined
    : { message: message.split('\n')[0] ?? '', seenAt: Date.parse(observedAt) };
}

function holdOn(cluster: Cluster): string | undefined {
  if (isSuspended(cluster)) return 'It is suspended.';
  return cluster.heldNodes?.length ? `Nodes are on hold: ${someOf(cluster.heldNodes, 3)}.` : undefined;
}

/** For a preview. */
export function reasonToWait(cluster: Cluster, { kind }: Staged['task']): string | undefined {
  const trouble = kind !== 'apply' && !isMidway(cluster) && troubleOf(cluster);
  return holdOn(cluster) ?? (trouble ? `It is not healthy: ${trouble.message}` : undefined);
}

export function soakEnd({ soakSeconds }: Staged, { changedAt = 0 }: Target): number {
  return changedAt + soakSeconds * 1000;
}

function orderFor({ task }: Staged, target: Target, cluster: Cluster): Order | undefined {
  if (task.kind === 'apply') return target.changedAt ? undefined : { purpose: 'apply' };
  const [version] = hopsOf(task, cluster);
  if (version) return { purpose: 'upgrade', version, generation: cluster.generation };
  // It also follows an upgrade that has patched, for the nodes that that had no need to touch.
  return (task.kind === 'patch' || task.patches) && !target.isPatched ? { purpose: 'patch' } : undefined;
}

/** A soak ends with a look of its own, since what was not seen is not well. */
function soak(target: Target, cluster: Cluster, { rollout, nowMs }: Scene): Turn {
  if (!target.changedAt) return { state: 'Skipped', message: 'It needed no change any more.' };
  if (rollout.soakSeconds === 0) return { state: 'Passed' };
  const end = soakEnd(rollout, target);
  const isLookedAt = (target.lookedAt ?? 0) >= end;
  const trouble = troubleOf(cluster);
  if (trouble && (isLookedAt || trouble.seenAt > target.changedAt))
    return { state: 'Failed', message: `It turned unhealthy during its soak. ${trouble.message}` };
  if (isLookedAt) return { state: 'Passed' };
  return nowMs < end || cluster.lock
    ? { state: 'Soaking', message: `Until ${new Date(end).toISOString().slice(0, 19)}Z.` }
    : LOOK;
}

/** Whether a run that failed only came at the wrong time: its hosts were out of reach, or another change was first. */
function isExcused({ refusedAt, order }: Target, { health, generation }: Cluster): boolean {
  if (refusedAt === undefined) return false;
  if (order?.purpose === 'upgrade' && order.generation !== generation) return true;
  return (health?.checks ?? []).some(
    ({ reason, observedAt }) => reason === 'NotObserved' && Date.parse(observedAt) >= refusedAt,
  );
}

function waiting(waitsFor: NonNullable<Target['waitsFor']>, message: string): Turn {
  return { state: 'Waiting', waitsFor, message };
}

async function whenFree(order: Order, target: Target, cluster: Cluster, scene: Scene): Promise<Turn> {
  const { task, resumedAt, ignoresWindows } = scene.rollout;
  if (cluster.lock) return waiting('lock', `The execution ${cluster.lock.runId} is at work on it.`);
  const obstacle = obstacleTo(task, cluster) ?? holdOn(cluster);
  if (obstacle) return waiting('cluster', obstacle);
  // A spec may be the very cure, and an upgrade that is midway has to go one way or the other.
  const mindsHealth = target.refusedAt !== undefined || (task.kind !== 'apply' && !isMidway(cluster));
  const trouble = mindsHealth && troubleOf(cluster);
  if (trouble && Math.max(trouble.seenAt, target.lookedAt ?? 0) < resumedAt) return LOOK;
  if (trouble) return waiting('cluster', `It is not healthy: ${trouble.message}`);

  const spec = ignoresWindows ? undefined : await scene.spec();
  const window = (task.kind === 'patch' && spec?.upgrade_strategy.patch_window) || spec?.reconcile.window;
  if (!window || isOpen(window, scene.nowMs)) return { state: 'Pending', order };
  return waiting(
    'window',
    `Its window is from ${window.from} to ${window.until} (${window.time_zone}), on ${window.days.join(', ')}.`,
  );
}

export async function turnOf(target: Target, scene: Scene): Promise<Turn> {
  const { rollout, cluster } = scene;
  // A failure that has been excused once has left it waiting, or pending.
  const hasFailed =
    target.status !== undefined && target.status !== 'SUCCEEDED' && target.state === 'Running';
  if (hasFailed && !(cluster && isExcused(target, cluster)))
    return { state: 'Failed', message: target.message };
  if (!cluster && !target.clusterId && !target.changedAt)
    return { state: 'Pending', order: { purpose: 'apply' } };
  if (!cluster || (target.clusterId ?? cluster.id) !== cluster.id || cluster.lifecycle === 'exported')
    return { state: 'Skipped', message: 'This home no longer has it.' };

  const order = orderFor(rollout, target, cluster);
  if (!order) return soak(target, cluster, scene);
  if (!isSelected(rollout, cluster.labels))
    return { state: 'Skipped', message: 'Its labels no longer match.' };
  return whenFree(order, target, cluster, scene);
}
