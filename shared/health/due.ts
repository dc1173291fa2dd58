import { agentStatus } from '../agent/status.ts';
import { isDue } from '../plan/schedule.ts';
import type { Cluster } from '../store/clusters.ts';
import { hasNews } from './standing.ts';

/** By the clock, or sooner because the agent's word differs from the last check's. */
export async function needsCheck(
  home: Parameters<typeof agentStatus>[0],
  cluster: Cluster,
  nowMs: number,
): Promise<boolean> {
  if (isDue(cluster, nowMs)) return true;
  return isDue(cluster, Number.POSITIVE_INFINITY) && hasNews(cluster, await agentStatus(home, cluster));
}
