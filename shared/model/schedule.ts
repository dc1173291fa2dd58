import type { Cluster } from './cluster.ts';
import { whyNotRepairable } from './lifecycle.ts';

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
