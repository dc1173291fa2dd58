import { refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { isExported, transitions } from '../../../shared/model/lifecycle.ts';
import { batchesOf } from '../../../shared/plan/batches.ts';
import * as may from '../../runtime/may.ts';
import { outdatedHomeFaults } from '../../runtime/outdated-home.ts';
import { unreachableHosts } from '../../runtime/recorded-host.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Reaches every host before any is cleaned, so that a cluster is not left half destroyed by one that is off. */
export default clusterStep(
  {
    name: 'plan-destroy',
    title: 'Plan removal',
    output: '$.plan',
    needs: [may.dial, may.listNodes, may.writePlan, may.updateCluster],
  },
  async (context) => {
    const { cluster, run, state, store } = context;
    const stored = isExported(cluster) ? [] : await state.nodes();
    const outdated = await outdatedHomeFaults(context, stored);
    const orForget = "Or add --force to delete only this home's copy of the state.";
    if (!run.force) refuse(outdated.map((fault) => ({ ...fault, remedy: `${fault.remedy} ${orForget}` })));
    const isElsewhere = isExported(cluster) || outdated.length > 0;
    const records = isElsewhere ? [] : stored;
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
      notes: isElsewhere ? [`${cluster.name} runs on under another home. This one has forgotten it.`] : [],
    });
    await store.clusters.update(cluster, { ...transitions.beginDestroy(cluster), health: undefined });
    return {
      summary: `${counted(removals.length, 'host')} to clean`,
      removals: batchesOf(removals, removals),
    };
  },
);
