import { isDeepStrictEqual } from 'node:util';
import { PermanentError, refuse } from '../../../shared/base/errors.ts';
import { matches } from '../../../shared/contract/selector.ts';
import { downloadThrough } from '../../../shared/host/download.ts';
import type { Assignment } from '../../../shared/model/fleet.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import { laterThan } from '../../../shared/model/marks.ts';
import { planAssignment } from '../../../shared/operations/fleet/plan-assignment.ts';
import { downloadDirectly } from '../../../shared/operations/link/download.ts';
import { obstacleOn, standingOf } from '../../../shared/parts/flux/fleet-standing.ts';
import { HeldBundle } from '../../../shared/plan/bundle.ts';
import { isLinked } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { outdatedHomeFaults } from '../../runtime/outdated-home.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { requireCurrent } from './rollout-context.ts';

/** The preview was made without the lock, and perhaps hours ago. */
async function refuseIfOutdated({ cluster, store }: StepContext, assignment: Assignment): Promise<void> {
  const { latest } = (await requireCurrent(store, assignment)).head;
  const isDeselected = assignment.revision && !matches(latest?.selector ?? '', cluster.labels ?? {});
  const obstacle = isDeselected ? 'Its labels no longer match.' : obstacleOn(cluster, assignment.name);
  if (!obstacle) return;
  throw new PermanentError({
    cause: `The cluster has changed since the rollout began. ${obstacle}`,
    remedy: "Run 'keelson fleet apply' again.",
  });
}

async function download(context: StepContext, { spec, bundle }: Generation, url: string): Promise<string> {
  if (bundle)
    return (await HeldBundle.open(context.store.bundles, context.cluster.name, bundle.id)).download(url);
  return isLinked(spec) ? downloadDirectly(spec, url) : downloadThrough(context.connections(spec), spec, url);
}

/** Plans and stores a generation that differs from the last in one fleet configuration. It inspects no host. */
export default clusterStep(
  {
    name: 'pin-revision',
    title: 'Pin revision',
    output: '$.plan',
    needs: [
      may.dial,
      may.readKeys,
      may.listNodes,
      may.checkRollout,
      may.readRevision,
      may.readBundles,
      may.writePlan,
      may.updateCluster,
      { put: ['CLUSTER#*'], update: ['RUNS#*'], seal: ['spec'] },
    ],
  },
  async (context) => {
    const { cluster, state, store, run } = context;
    const assignment = present(run.assignment, "The rollout's assignment");
    await refuseIfOutdated(context, assignment);
    if (!cluster.linked) refuse(await outdatedHomeFaults(context, await state.nodes()));

    const [previous, kube] = await Promise.all([context.generation(), context.kube()]);
    const planned = await planAssignment({
      home: store,
      cluster,
      state,
      assignment,
      previous,
      kube,
      download: (url) => download(context, previous, url),
    });
    await context.data.putPlan(planned.plan);

    const isUnchanged = isDeepStrictEqual(planned.generation, previous);
    const generation = isUnchanged ? cluster.generation : cluster.generation + 1;
    if (!isUnchanged) {
      await state.putGeneration(generation, planned.generation);
      await store.clusters.update(cluster, {
        generation,
        revision: laterThan(cluster.revision),
        fleet: standingOf(planned.generation),
        rolledOut: { name: assignment.name, generation },
      });
    }
    await store.runs.update(run, { generation });
    await context.services.flush();
    const outcome = assignment.revision ? `at revision ${assignment.revision}` : 'is dropped';
    return { summary: `generation ${generation}: ${assignment.name} ${outcome}`, parts: { Flux: true } };
  },
);
