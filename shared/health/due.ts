import type { ClusterSummary } from '../contract/cluster.ts';
import type { Cluster } from '../model/cluster.ts';
import { isDue } from '../model/schedule.ts';
import { agentStatus } from '../parts/agent/status.ts';
import { hasNews } from './standing.ts';

/** By the clock, or sooner because its site has returned or the agent's word differs from the last check's. */
export async function needsCheck(
  home: Parameters<typeof agentStatus>[0] & { siteOf(cluster: Cluster): Promise<ClusterSummary['site']> },
  cluster: Cluster,
  nowMs: number,
): Promise<boolean> {
  if (isDue(cluster, nowMs)) return true;
  if (!isDue(cluster, Number.POSITIVE_INFINITY)) return false;
  if (cluster.awaitsSite) return (await home.siteOf(cluster))?.isOnline ?? true;
  return hasNews(cluster, await agentStatus(home, cluster));
}
