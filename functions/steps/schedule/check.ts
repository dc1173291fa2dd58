import { isWell, summaryOfHealth } from '../../../shared/health/observe.ts';
import { checkCluster } from '../../../shared/operations/repair/check.ts';
import * as may from '../../runtime/may.ts';
import { recordHealth, recordParts } from '../../runtime/record-health.ts';
import { clusterStep } from '../../runtime/step.ts';

/**
 * Ends a reconcile that has nothing to do, after one connection to each host and no write to any. Whatever it doubts,
 * it leaves to the steps that follow, which fence the hosts before they look again.
 */
export default clusterStep(
  {
    name: 'check',
    title: 'Look for drift',
    needs: [
      may.readGeneration,
      may.listNodes,
      may.readPlan,
      may.writePlan,
      may.updateNodes,
      may.updateCluster,
      may.observeParts,
      { update: ['RUNS#*'], dials: true },
    ],
  },
  async (context) => {
    const { cluster, state, store, data, run, services } = context;
    const [generation, keys, records] = await Promise.all([
      context.generation(),
      cluster.linked ? undefined : context.keys(),
      state.nodes(),
    ]);
    const { plan, obstacle, health, parts } = await checkCluster({
      cluster,
      state,
      generation,
      keys,
      records,
      home: store,
      sshAgent: services.sshAgent,
      site: store.dialerFor(generation.spec),
      isRequested: true,
    });
    await recordHealth(context, health);
    const isHealthy = isWell(health) && parts.every(({ status }) => status === 'True');
    // A run that failed may have left a job running.
    if (!plan || plan.hasChanges || obstacle || !isHealthy || cluster.failure)
      return { summary: 'something needs a closer look', isWell: false };

    await data.putPlan(plan);
    await Promise.all([
      recordParts(context, parts),
      store.runs.update(run, { generation: cluster.generation }),
    ]);
    return { summary: `no changes; ${summaryOfHealth(health)}`, isWell: true };
  },
);
