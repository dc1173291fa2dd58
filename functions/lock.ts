import { BusyError, PermanentError } from '../shared/errors.ts';
import { isAllowedOnTrial, trialFault } from '../shared/takeover/trial.ts';
import { clusterStep } from './step.ts';

/** Makes this run the cluster's one writer, once any other holder's execution has ended. */
export const handler = clusterStep(
  'lock',
  async ({ cluster, run, holdsLock, services, store }) => {
    if (holdsLock) return { summary: `epoch ${cluster.epoch}` };
    const holder = cluster.lock;
    if (holder && (await services.workflows.isRunning(holder.executionArn))) {
      throw new BusyError(`Waiting for the ${holder.operation} execution ${holder.runId} to end.`);
    }
    if (run.expectedGeneration !== undefined && run.expectedGeneration !== cluster.generation) {
      throw new PermanentError({
        cause: `The cluster has moved from generation ${run.expectedGeneration} to ${cluster.generation} since this change was planned.`,
        remedy: 'Look at a new plan, and apply again.',
      });
    }
    if (cluster.exportedAt && run.operation !== 'destroy') {
      throw new PermanentError({
        cause: 'The cluster was exported, and belongs to another home.',
        remedy: "Manage it there, or bring it back with 'keelson export' there and 'keelson import' here.",
      });
    }
    if (cluster.destroying && run.operation !== 'destroy') {
      throw new PermanentError({
        cause: 'The cluster is partly destroyed.',
        remedy: `Finish with 'keelson destroy ${cluster.name}', then build it again.`,
      });
    }
    if (cluster.takeover && !isAllowedOnTrial(cluster, run)) throw new PermanentError(trialFault(cluster));
    if (
      cluster.isRestoring &&
      !['restore', 'destroy'].includes(run.operation) &&
      run.inherits !== 'snapshot'
    ) {
      throw new PermanentError({
        cause: "A restore was interrupted, and etcd's data may be only partly in place.",
        remedy: `Run 'keelson snapshot restore ${cluster.name}' again, or the takeover that it was part of.`,
      });
    }
    const lock = { runId: run.id, operation: run.operation, executionArn: run.executionArn };
    if (!(await store.clusters.takeLock(cluster, lock)))
      throw new BusyError('Another execution took the lock first.');
    // Hosts remember the epoch, so it must never be issued twice.
    await services.flush();
    return { summary: `epoch ${cluster.epoch + 1}` };
  },
  { needsLock: false },
);
