import { counted } from '../shared/contract/counted.ts';
import { refuse } from '../shared/errors.ts';
import { batchesOf } from '../shared/plan/batches.ts';
import { unreachableHosts } from './recorded-host.ts';
import { clusterStep } from './step.ts';

/** Reaches every host before any is cleaned, so that a cluster is not left half destroyed by one that is off. */
export const handler = clusterStep('plan-destroy', async (context) => {
  const { cluster, run, state, store } = context;
  // The hosts of an exported cluster are another home's. Only this home's copy of the state goes.
  const records = cluster.exportedAt ? [] : await state.nodes();
  const alternative = 'Or add --force to forget the host without cleaning it.';
  if (!run.force) refuse([...(await unreachableHosts(context, records, alternative)).values()].flat());

  const removals = records.map((record) => record.name);
  await context.data.putPlan({
    cluster: cluster.name,
    generation: cluster.generation,
    kubernetesVersion: cluster.kubernetesVersion ?? '',
    hasChanges: true,
    hosts: [],
    waves: { prepare: [], etcd: [], controlplane: [], node: [] },
    addons: [],
    removals,
    notes: [],
  });
  await store.clusters.update(cluster, { destroying: true, health: undefined });
  return { summary: `${counted(removals.length, 'host')} to clean`, removals: batchesOf(removals, removals) };
});
