import { messageOf } from '../../shared/base/errors.ts';
import type { ExecutionStatus, Failure } from '../../shared/contract/execution.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { inDoubt } from '../../shared/model/health.ts';
import { transitions } from '../../shared/model/lifecycle.ts';
import { OPERATIONS } from '../../shared/model/operations.ts';
import type { Run } from '../../shared/model/run.ts';
import { nextCheckAt } from '../../shared/model/schedule.ts';
import { type Services, Store } from './services.ts';

export const VERIFY_TITLE = 'Verify';

export interface Outcome {
  status: Exclude<ExecutionStatus, 'RUNNING'>;
  failure?: Failure;
}

async function announce(services: Services, run: Run, outcome: Outcome): Promise<void> {
  const {
    id: executionId,
    cluster,
    clusterId,
    executionArn,
    operation,
    repair = false,
    requestedBy,
    generation,
  } = run;
  const durationSeconds = (Date.now() - Date.parse(run.startedAt)) / 1000;
  const subject = {
    cluster,
    clusterId,
    executionId,
    executionArn,
    operation,
    repair,
    requestedBy,
    generation,
  };
  try {
    await services.publish({ ...subject, ...outcome, durationSeconds });
  } catch (error) {
    // The result is stored, and must not be turned into a failure.
    services.log('Unexpected error', { cluster, run: executionId, detail: messageOf(error) });
  }
}

export function afterSuccess(cluster: Cluster, { operation, repair }: Run): Partial<Cluster> {
  if (operation === 'recover') return { failure: undefined };
  const applied = !OPERATIONS[operation].appliesNothing && { appliedGeneration: cluster.generation };
  if (!OPERATIONS[operation].inspectsHosts) {
    return {
      ...applied,
      ...(cluster.failure?.operation === operation && { failure: undefined }),
      ...(operation === 'retire' && { takeover: undefined }),
    };
  }
  // A repair leaves the back-off alone, so that drift which keeps coming back is repaired ever less often.
  const troubledChecks = repair ? cluster.troubledChecks : 0;
  return {
    ...applied,
    failure: undefined,
    ...(!repair && { repairCounts: undefined }),
    ...transitions.settle(),
    drift: undefined,
    repairHalt: undefined,
    troubledChecks,
    nextCheckAt: nextCheckAt({ ...cluster, troubledChecks }, Date.now()),
  };
}

/** A run has a generation once it has begun to change things. Verify stores what it saw, whether it fails or not. */
function afterFailure(
  { health }: Cluster,
  { operation, generation }: Run,
  failure?: Failure,
): Partial<Cluster> {
  const isUnverified =
    (OPERATIONS[operation].inspectsHosts || operation === 'maintain') &&
    generation !== undefined &&
    failure?.step !== VERIFY_TITLE;
  return { failure: failure && { ...failure, operation }, ...(isUnverified && { health: inDoubt(health) }) };
}

/** Frees a run's lock and records how it ended. Safe to repeat, and it never touches a newer run's work. */
export async function conclude(services: Services, run: Run, { status, failure }: Outcome): Promise<void> {
  services.spareConnections?.closeFor(run.id);
  const store = new Store(services);
  const cluster = await store.clusters.get(run.cluster);
  // The lock goes first, so that whoever sees the result can act on it at once.
  if (cluster?.lock?.runId === run.id) {
    if (status !== 'SUCCEEDED') {
      await store.clusters.release(cluster, afterFailure(cluster, run, failure));
    } else if (OPERATIONS[run.operation].forgetsCluster) {
      if (cluster.agent) {
        await store.gateway.quotas?.dismiss(cluster.id);
        await store.agents.delete(cluster.id);
      }
      await store.copiesOf(cluster).deleteAll();
      await store.stateOf(cluster).deleteAll();
      await store.clusters.delete(cluster);
    } else {
      await store.clusters.release(cluster, afterSuccess(cluster, run));
    }
  }
  await store.dataOf(run).discardScratch();
  const isFirst = await store.runs.update(run, { status, failure, finishedAt: new Date().toISOString() });
  await services.flush();
  if (isFirst) await announce(services, run, { status, failure });
}
