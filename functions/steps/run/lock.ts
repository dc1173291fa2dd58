import { isDeepStrictEqual } from 'node:util';
import { BusyError, PermanentError, refuse } from '../../../shared/base/errors.ts';
import { standingFaults } from '../../../shared/model/lifecycle.ts';
import { isAllowedOnTrial, trialFault } from '../../../shared/model/trial.ts';
import { isUnderWay } from '../../runtime/lock-holder.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Makes this run the cluster's one writer, once any other holder's execution has ended. */
export default clusterStep(
  {
    name: 'lock',
    title: 'Lock',
    waitsForLock: true,
    needsLock: false,
    needs: [may.updateCluster, { describe: may.OPERATIONS }],
  },
  async ({ cluster, run, holdsLock, services, store }) => {
    if (holdsLock) return { summary: 'taken' };
    const holder = cluster.lock;
    if (holder && (await isUnderWay(services, cluster.name, holder))) {
      throw new BusyError(`Waiting for the ${holder.operation} execution ${holder.runId} to end.`);
    }
    if (run.expectedGeneration !== undefined && run.expectedGeneration !== cluster.generation) {
      throw new PermanentError({
        cause: `The cluster has moved from generation ${run.expectedGeneration} to ${cluster.generation} since this change was planned.`,
        remedy: 'Look at a new plan, and apply again.',
      });
    }
    if (run.isHeldToLabels && !isDeepStrictEqual(run.labels, cluster.labels ?? {})) {
      throw new PermanentError({
        cause:
          "The cluster's labels have changed since this was requested, and its caller's grants rest on them.",
        remedy: 'Run the command again.',
      });
    }
    refuse(standingFaults(cluster, run));
    if (cluster.takeover && run.operation !== 'recover' && !isAllowedOnTrial(cluster, run))
      throw new PermanentError(trialFault(cluster));
    const lock = { runId: run.id, operation: run.operation, executionArn: run.executionArn };
    if (!(await store.clusters.takeLock(cluster, lock)))
      throw new BusyError('Another execution took the lock first.');
    // Hosts remember the epoch, so it must never be issued twice.
    await services.flush();
    return { summary: 'taken' };
  },
);
