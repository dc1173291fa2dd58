import { verdictOf } from '../../shared/agent/status.ts';
import type { AgentStatus } from '../../shared/contract/agent.ts';
import type { ClusterSummary, Condition } from '../../shared/contract/cluster.ts';
import type { RepairStatus } from '../../shared/contract/repair.ts';
import { reportedHealth } from '../../shared/link/observe.ts';
import { isSuspended } from '../../shared/plan/schedule.ts';
import { warningsOf } from '../../shared/repair/warnings.ts';
import { supportOf } from '../../shared/spec/support.ts';
import type { Cluster } from '../../shared/store/clusters.ts';

type Verdict = [status: Condition['status'], reason: string, message: string];

function ready({
  destroying,
  isRestoring,
  exportedAt,
  health,
  generation,
  appliedGeneration,
}: Cluster): Verdict {
  if (exportedAt)
    return ['Unknown', 'Exported', `It was exported at ${exportedAt}, and belongs to another home.`];
  if (destroying) return ['False', 'Destroying', 'The cluster is being destroyed.'];
  if (isRestoring) return ['False', 'Restoring', "etcd's data is being replaced."];
  if (health && !health.ready) return ['False', 'Unhealthy', health.message];
  if (!health || appliedGeneration === 0) return ['False', 'NotBuilt', 'The cluster has not been built yet.'];
  if (appliedGeneration !== generation) {
    return ['Unknown', 'NotFullyApplied', `Generation ${generation} has not been applied whole.`];
  }
  return ['True', 'Verified', health.message];
}

function reconciling({ lock }: Cluster): Verdict {
  return lock
    ? ['True', 'Running', `Execution ${lock.runId} (${lock.operation}) is running.`]
    : ['False', 'Idle', ''];
}

function stalled({ lock, failure, repairHalt }: Cluster): Verdict {
  if (repairHalt && !lock) return ['True', 'RepairRecurs', repairHalt];
  return failure && !lock
    ? ['True', failure.step === 'Check' ? 'CheckFailed' : 'ExecutionFailed', failure.message]
    : ['False', 'NoFailure', ''];
}

/** Heartbeats are newer than the last check. They cannot outdate what a step or a check found in the cluster. */
function withHeartbeats(cluster: Cluster, agent: AgentStatus): Cluster {
  const { parts = [], generation } = cluster;
  const isOverruled = parts.some(
    ({ type, reason }) => type === 'Agent' && ['StepFailed', 'ForeignAgent'].includes(reason),
  );
  const live = { type: 'Agent', ...verdictOf(agent), observedGeneration: generation } as const;
  const current = isOverruled
    ? cluster
    : { ...cluster, parts: [live, ...parts.filter(({ type }) => type !== 'Agent')] };
  if (!agent.externallyManaged) return current;
  const { ready, message, found } = reportedHealth(agent);
  return { ...current, ...found, health: { ready, message, checkedAt: agent.lastHeartbeat ?? '' } };
}

function repairState(cluster: Cluster): RepairStatus['state'] {
  if (isSuspended(cluster)) return 'Suspended';
  if (cluster.repairPolicy === 'report') return 'ReportOnly';
  return cluster.repairHalt ? 'Halted' : 'Active';
}

export function repairStatusOf(cluster: Cluster): RepairStatus {
  const { suspension, heldNodes = [], drift } = cluster;
  return { state: repairState(cluster), suspension, heldNodes, drift };
}

export function summaryOf(stored: Cluster, agent?: AgentStatus): ClusterSummary {
  const cluster = agent ? withHeartbeats(stored, agent) : stored;
  const { name, id, generation, appliedGeneration, kubernetesVersion, nodeCount, specRestore } = cluster;
  // Others support the clusters that they build for as long as they choose.
  const support = kubernetesVersion && !cluster.linked ? supportOf(kubernetesVersion, Date.now()) : undefined;
  const condition = (type: Condition['type'], [status, reason, message]: Verdict): Condition => {
    return { type, status, reason, message, observedGeneration: generation };
  };
  return {
    name,
    id,
    generation,
    appliedGeneration,
    kubernetesVersion,
    nodeCount,
    checkedAt: cluster.health?.checkedAt || undefined,
    activeExecution: cluster.lock?.runId,
    parts: cluster.parts ?? [],
    linked: cluster.linked ?? false,
    labels: cluster.labels ?? {},
    repair: repairStatusOf(cluster),
    rotation: cluster.rotation,
    certificatesExpireAt: cluster.certificatesExpireAt,
    takeover: cluster.takeover,
    restoredBySpec:
      specRestore && specRestore.generation <= appliedGeneration ? specRestore.snapshot : undefined,
    warnings: [...warningsOf(cluster, Date.now()), ...(support?.warnings ?? [])],
    notes: support?.notes ?? [],
    conditions: [
      condition('Ready', ready(cluster)),
      condition('Reconciling', reconciling(cluster)),
      condition('Stalled', stalled(cluster)),
    ],
  };
}
