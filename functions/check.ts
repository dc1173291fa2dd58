import { checkCluster } from '../shared/plan/check.ts';
import { recordHealth } from './record-health.ts';
import { clusterStep } from './step.ts';

/**
 * Ends a reconcile that has nothing to do, after one connection to each host and no write to any. Whatever it doubts,
 * it leaves to the steps that follow, which fence the hosts before they look again.
 */
export const handler = clusterStep('check', async (context) => {
  const { cluster, state, store, data, run, services } = context;
  // That run may have left a job running.
  if (cluster.failure) return { summary: 'left out, since the last run failed', isWell: false };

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
    isRequested: true,
  });
  const isHealthy = health?.faults.length === 0 && parts.every(({ status }) => status === 'True');
  if (!plan || plan.hasChanges || obstacle || !isHealthy)
    return { summary: 'something needs a closer look', isWell: false };

  await data.putPlan(plan);
  await Promise.all([
    recordHealth(context, health, parts),
    store.runs.update(run, { generation: cluster.generation }),
  ]);
  return { summary: `no changes; ${health.message}`, isWell: true };
});
