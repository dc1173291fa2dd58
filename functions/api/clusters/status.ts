import type { AgentStatus } from '../../../shared/contract/agent.ts';
import type { ClusterSummary, Condition } from '../../../shared/contract/cluster.ts';
import type { HealthCheck } from '../../../shared/contract/health.ts';
import type { RepairStatus } from '../../../shared/contract/repair.ts';
import { reportedHealth } from '../../../shared/health/linked.ts';
import { currentHealth, type Verdict, verdictOn } from '../../../shared/health/standing.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { isSuspended } from '../../../shared/model/schedule.ts';
import { verdictOf } from '../../../shared/parts/agent/status.ts';
import { backupStatusOf } from '../../../shared/plan/backup-standing.ts';
import { warningsOf } from '../../../shared/plan/warnings.ts';
import { offlineText } from '../../../shared/site/dialer.ts';
import { supportOf } from '../../../shared/spec/support.ts';
import { minorOf, VERSION_TABLE } from '../../../shared/spec/version-table.ts';

function ready(cluster: Cluster, health: HealthCheck[], site: ClusterSummary['site']): Verdict {
  const { lifecycle, exportedAt, generation, appliedGeneration } = cluster;
  if (lifecycle === 'exported') {
    const message = `It was exported at ${exportedAt}, and belongs to another home.`;
    return { status: 'Unknown', reason: 'Exported', message };
  }
  if (lifecycle === 'destroying')
    return { status: 'False', reason: 'Destroying', message: 'The cluster is being destroyed.' };
  if (lifecycle === 'restoring')
    return { status: 'False', reason: 'Restoring', message: "etcd's data is being replaced." };
  const seen = verdictOn(health);
  if (seen.status === 'False') return seen;
  if (health.length === 0 || appliedGeneration === 0)
    return { status: 'False', reason: 'NotBuilt', message: 'The cluster has not been built yet.' };
  if (site && !site.isOnline)
    return { status: 'Unknown', reason: 'SiteOffline', message: offlineText(site.name) };
  if (appliedGeneration === generation) return seen;
  return {
    status: 'Unknown',
    reason: 'NotFullyApplied',
    message: `Generation ${generation} has not been applied whole.`,
  };
}

function reconciling({ lock }: Cluster): Verdict {
  return lock
    ? {
        status: 'True',
        reason: 'Running',
        message: `Execution ${lock.runId} (${lock.operation}) is running.`,
      }
    : { status: 'False', reason: 'Idle', message: '' };
}

function stalled({ lock, failure, repairHalt }: Cluster): Verdict {
  if (repairHalt && !lock) return { status: 'True', reason: 'RepairRecurs', message: repairHalt };
  if (!failure || lock) return { status: 'False', reason: 'NoFailure', message: '' };
  return {
    status: 'True',
    reason: failure.step === 'Check' ? 'CheckFailed' : 'ExecutionFailed',
    message: failure.message,
  };
}

/** Heartbeats are newer than the last check. They cannot outdate what a step or a check found in the cluster. */
function withHeartbeats(cluster: Cluster, agent: AgentStatus): Cluster {
  const { parts = [], generation } = cluster;
  const isOverruled = parts.some(
    ({ type, reason }) => type === 'Agent' && ['StepFailed', 'ForeignAgent'].includes(reason),
  );
  const observedAt = agent.silentSince ?? agent.lastHeartbeat;
  const live = { type: 'Agent', ...verdictOf(agent), observedGeneration: generation, observedAt } as const;
  return {
    ...cluster,
    ...(!isOverruled && { parts: [live, ...parts.filter(({ type }) => type !== 'Agent')] }),
    ...(agent.externallyManaged && reportedHealth(agent).found),
  };
}

function repairState(cluster: Cluster): RepairStatus['state'] {
  if (isSuspended(cluster)) return 'Suspended';
  if (cluster.repairPolicy === 'report') return 'ReportOnly';
  return cluster.repairHalt ? 'Halted' : 'Active';
}

export function repairStatusOf(cluster: Cluster, isUnattended: boolean | undefined): RepairStatus {
  const { suspension, heldNodes = [], drift } = cluster;
  return { state: repairState(cluster), suspension, heldNodes, drift, isUnattended };
}

export function summaryOf(
  stored: Cluster,
  agent?: AgentStatus,
  { site, isUnattended }: { site?: ClusterSummary['site']; isUnattended?: boolean } = {},
): ClusterSummary {
  const cluster = agent ? withHeartbeats(stored, agent) : stored;
  const { name, id, generation, appliedGeneration, kubernetesVersion, nodeCount, specRestore } = cluster;
  // Others support the clusters that they build for as long as they choose.
  const support = kubernetesVersion && !cluster.linked ? supportOf(kubernetesVersion, Date.now()) : undefined;
  const row = support && VERSION_TABLE[minorOf(kubernetesVersion ?? '')];
  const health = currentHealth(cluster, agent, Date.now());
  const condition = (type: Condition['type'], verdict: Verdict): Condition => {
    return { type, observedAt: new Date().toISOString(), ...verdict, observedGeneration: generation };
  };
  return {
    name,
    id,
    generation,
    appliedGeneration,
    kubernetesVersion,
    support: row && { endOfSupport: row.endOfSupport, newestPatch: `v${row.newestPatch}` },
    nodeCount,
    checkedAt: (agent?.externallyManaged ? agent.lastHeartbeat : cluster.health?.checkedAt) || undefined,
    health,
    activeExecution: cluster.lock?.runId,
    parts: cluster.parts ?? [],
    linked: cluster.linked ?? false,
    labels: cluster.labels ?? {},
    site,
    repair: repairStatusOf(cluster, isUnattended),
    rotation: cluster.rotation,
    certificatesExpireAt: cluster.certificatesExpireAt,
    backups: backupStatusOf(cluster),
    takeover: cluster.takeover,
    restoredBySpec:
      specRestore && specRestore.generation <= appliedGeneration ? specRestore.snapshot : undefined,
    warnings: [...warningsOf(cluster, Date.now()), ...(support?.warnings ?? [])],
    notes: support?.notes ?? [],
    conditions: [
      condition('Ready', ready(cluster, health, site)),
      condition('Reconciling', reconciling(cluster)),
      condition('Stalled', stalled(cluster)),
    ],
  };
}
