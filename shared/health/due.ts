import type { Cluster } from '../model/cluster.ts';
import { isDue } from '../model/schedule.ts';
import { agentStatus } from '../parts/agent/status.ts';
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
