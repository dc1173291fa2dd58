import { isDeepStrictEqual } from 'node:util';
import { PermanentError, refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { isClusterUnseen, type Plan } from '../../../shared/contract/plan.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import { highestOf, laterThan, marksOf } from '../../../shared/model/marks.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import type { Observation } from '../../../shared/model/observation.ts';
import { repairOf } from '../../../shared/model/operations.ts';
import { isSuspended } from '../../../shared/model/schedule.ts';
import { planCluster } from '../../../shared/operations/plan-cluster.ts';
import { partsToApply } from '../../../shared/parts/parts.ts';
import { basisOf } from '../../../shared/plan/basis.ts';
import { seen } from '../../../shared/plan/candidates.ts';
import { excessFaults } from '../../../shared/plan/excess.ts';
import { confirmationFaults } from '../../../shared/plan/guards.ts';
import { mapItemsOf } from '../../../shared/plan/map-items.ts';
import { isLinked } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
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
      may.updateCluster,
      { query: ['FLEET'], seal: ['spec'] },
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
      ...mapItemsOf(plan, roster, { isRepair: run.repair, isRestore: context.isRestore }),
    };
  },
);
