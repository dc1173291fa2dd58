import { isDeepStrictEqual } from 'node:util';
import { PermanentError, refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { isClusterUnseen, type Plan } from '../../../shared/contract/plan.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import { highestOf, laterThan, marksOf } from '../../../shared/model/marks.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import type { Observation } from '../../../shared/model/observation.ts';
import { repairOf } from '../../../shared/model/operations.ts';
import type { Run } from '../../../shared/model/run.ts';
import { isSuspended } from '../../../shared/model/schedule.ts';
import { planCluster } from '../../../shared/operations/plan-cluster.ts';
import { partsToApply } from '../../../shared/parts/parts.ts';
import { basisOf } from '../../../shared/plan/basis.ts';
import { seen, seenNodes } from '../../../shared/plan/candidates.ts';
import { excessFaults } from '../../../shared/plan/excess.ts';
import { confirmationFaults } from '../../../shared/plan/guards.ts';
import type { Planned } from '../../../shared/plan/input.ts';
import { mapItemsOf } from '../../../shared/plan/map-items.ts';
import { REMOVED_APIS } from '../../../shared/plan/removed-apis.ts';
import { isLinked, type Spec } from '../../../shared/spec/schema.ts';
import { minorOf } from '../../../shared/spec/version-table.ts';
import { gateLegs } from '../../runtime/gates.ts';
import { inLegs } from '../../runtime/legs.ts';
import * as may from '../../runtime/may.ts';
import { unpatchableFaults } from '../../runtime/reboot.ts';
import { recordInspection } from '../../runtime/record-health.ts';
import { whyUnreachable } from '../../runtime/recorded-host.ts';
import { present } from '../../runtime/services.ts';
import { readShownPlan } from '../../runtime/shown-plan.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

function summaryOf({ hasChanges, hosts, addons, removals, unknown, differences }: Plan): string {
  if (!hasChanges && unknown?.length) return 'not everything could be seen';
  if (!hasChanges) return differences?.length ? 'only stored settings change' : 'no changes';
  return `${counted(hosts.length, 'host')} and ${counted(addons.length, 'add-on object')} to change, ${counted(removals.length, 'node')} to remove`;
}

/** Every guard has passed. Once the hosts have been told, they turn away each copy of the state from before this change. */
async function admit(context: StepContext, next: Generation, observations: Observation[]): Promise<void> {
  const { cluster, state, store, run, services } = context;
  const mayChangeKeys = run.operation === 'rotate' || context.isRestore;
  if (!mayChangeKeys && (run.repair || isDeepStrictEqual(next, await state.generation()))) return;
  const onHosts = observations.flatMap((observation) => seen(observation)?.facts ?? []);
  const { revision } = highestOf([cluster, ...onHosts].map(marksOf));
  await store.clusters.update(cluster, { revision: laterThan(revision) });
  await services.flush();
}

/** Nobody reads the plan of a rollout's upgrade, and every cluster has to get the files that the first one got. */
async function holdToRollout(
  { store, state, cluster }: StepContext,
  { rolloutId, ignoresRemovedApis }: NonNullable<Run['upgrade']>,
  { plan, generation: { spec, release, digests } }: Planned,
): Promise<void> {
  const applied = present(await state.generation(cluster.appliedGeneration), 'The applied generation');
  const isNewMinor = minorOf(applied.release.versions.kubernetes) !== minorOf(release.versions.kubernetes);
  const removed = plan.warnings?.find(({ kind }) => kind === REMOVED_APIS);
  if (removed && isNewMinor && !ignoresRemovedApis)
    refuse([
      { cause: removed.message, remedy: 'Or cancel this rollout, and start one with --ignore-removed-apis.' },
    ]);
  for (const [url, digest] of Object.entries(digests)) {
    if (
      spec.artifacts.sha256[url] ||
      applied.digests[url] ||
      (await store.rollouts.freeze(rolloutId, url, digest))
    )
      continue;
    refuse([
      {
        cause: `${url} has another checksum here than for another cluster of this rollout.`,
        remedy: 'Compare their mirrors.',
      },
    ]);
  }
}

/** Gates that are shut from the start stop a change before its spec is stored, and so leave the cluster repairable. */
async function tryGates(context: StepContext, draft: Spec, { gated: [first] = [] }: Plan): Promise<void> {
  if (first && !context.run.repair && context.cluster.appliedGeneration > 0)
    await inLegs(context, first, 'plan', gateLegs(context, draft, first, 'before'));
}

/** Runs preflight and decides what to do. Its output is the list of waves that the machine then follows. */
export default clusterStep(
  {
    name: 'plan',
    title: 'Plan',
    output: '$.plan',
    needs: [
      may.dial,
      may.readKeys,
      may.readAgent,
      may.listNodes,
      may.readPlan,
      may.writePlan,
      may.readRevision,
      may.readBundles,
      may.updateCluster,
      may.updateNodes,
      { query: ['FLEET', 'CHECKSUMS#*'], get: ['CHECKSUMS#*'], put: ['CHECKSUMS#*'], seal: ['spec'] },
    ],
  },
  async (context) => {
    const { cluster, state, data, run } = context;
    if (run.scheduled && isSuspended(cluster)) {
      throw new PermanentError({
        cause: 'Repair was suspended as this one began.',
        remedy: "Run 'keelson resume'.",
      });
    }
    const draft = await context.draft();
    const roster = draft.nodes.map((node) => node.hostname_override);
    const observations = await context.observations(draft);
    await recordInspection(context, draft.nodes, observations);
    const connections = context.connections(draft);
    const input = {
      home: context.store,
      cluster,
      state,
      draft,
      observations,
      connections,
      repair: repairOf(run),
      skipNodes: run.skipNodes,
      bundle: run.bundle,
      isPreview: run.operation === 'plan',
      upgrade: run.upgrade && {
        ...run.upgrade,
        digests: await context.store.rollouts.digests(run.upgrade.rolloutId),
      },
      whyUnreachable: (record: NodeRecord) => whyUnreachable(context, record),
      backup: run.operation === 'restore' ? await context.backup() : undefined,
    };
    const { plan, generation, backup } = await planCluster(input, await context.takeover());
    await data.putPlan(run.operation === 'plan' ? { id: run.id, ...plan } : plan);

    if (run.operation === 'plan') {
      await data.putBasis(basisOf(draft, generation));
    } else {
      if (run.shownPlan) {
        const shown = present(
          await readShownPlan(context.store, run.cluster, run.shownPlan),
          'The plan that was shown',
        );
        refuse(excessFaults(shown, { plan, basis: basisOf(draft, generation) }));
      }
      const faults = confirmationFaults(
        [...plan.removals, ...(plan.prunes ?? [])],
        cluster.generation,
        run.confirm,
      );
      if (faults.length > 0) throw new PermanentError(faults);
      if (run.upgrade) await holdToRollout(context, run.upgrade, { plan, generation });
      if (run.upgrade?.patches) refuse(unpatchableFaults(seenNodes(draft, observations)));
      await tryGates(context, draft, plan);
      await admit(context, generation, observations);
      await data.putCandidate(generation);
      if (backup) await data.putBackup(backup);
    }

    const { lost = [], leaving = [] } = plan.etcdMembers ?? {};
    return {
      summary: summaryOf(plan),
      isLinked: isLinked(draft),
      isRestore: context.isRestore,
      hasChanges:
        !isLinked(draft) &&
        (plan.hosts.length + plan.removals.length + lost.length + leaving.length > 0 ||
          isClusterUnseen(plan) ||
          plan.addons.some(({ part }) => !part)),
      parts: partsToApply(plan, generation),
      ...mapItemsOf(plan, roster, { isRepair: run.repair, isRestore: context.isRestore, site: draft.site }),
    };
  },
);
