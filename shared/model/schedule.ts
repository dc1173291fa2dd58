import type { Cluster } from './cluster.ts';

export const DEFAULT_CHECK_SECONDS = 15 * 60;
const MAX_BACKOFF = 16;
/** A check that fell due just after a tick would wait for a whole further one. */
const EARLY = 0.9;

/** A cluster whose checks keep finding something wrong is checked less and less often. */
export function nextCheckAt(
  { checkSeconds = DEFAULT_CHECK_SECONDS, troubledChecks = 0 }: Cluster,
  nowMs: number,
): number {
  const backoff = Math.min(2 ** Math.max(troubledChecks - 1, 0), MAX_BACKOFF);
  return nowMs + Math.round(checkSeconds * 1000 * (backoff - 1 + EARLY));
}

/** Why the cluster cannot be brought back to its stored generation unasked, or undefined if it can. */
export function whyNotRepairable({
  generation,
  appliedGeneration,
  destroying,
  exportedAt,
  isRestoring,
  isRekeying,
  takeover,
}: Cluster): string | undefined {
  if (exportedAt) return 'It was exported, and belongs to another home.';
  if (destroying) return 'It is being destroyed.';
  if (isRestoring) return 'A restore has not finished.';
  if (takeover === 'undoing') return 'It is being handed back to RKE.';
  if (takeover === 'finishing') return 'Its takeover is being finished.';
  if (isRekeying) return 'A rotation was interrupted.';
  if (appliedGeneration === 0) return 'It has not been built yet.';
  return generation === appliedGeneration ? undefined : `Generation ${generation} was not applied whole.`;
}

export function isSuspended({
  suspension,
  repairPolicy,
}: Pick<Cluster, 'suspension' | 'repairPolicy'>): boolean {
  return suspension !== undefined || repairPolicy === 'suspended';
}

export function isDue(cluster: Cluster, nowMs: number): boolean {
  if (isSuspended(cluster) || whyNotRepairable(cluster) || cluster.lock) return false;
  return (cluster.nextCheckAt ?? 0) <= nowMs;
}
