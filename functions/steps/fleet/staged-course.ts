import type { Order, Staged, Target } from '../../../shared/model/rollout.ts';
import type { Turn } from '../../../shared/operations/fleet/engine.ts';
import { turnOf } from '../../../shared/operations/fleet/turn.ts';
import { labelsOf, type Spec } from '../../../shared/spec/schema.ts';
import type { Course } from '../../runtime/rollouts/advance.ts';
import { shelfOf } from '../../runtime/rollouts/staged.ts';
import type { RunRequest } from '../../runtime/run-request.ts';
import { present, type Store } from '../../runtime/services.ts';

type Deed = Omit<RunRequest, 'cluster' | 'requestedBy' | 'resolveClusterId'>;

function deedOf(
  { id, task }: Staged,
  target: Target,
  { purpose, version, generation }: Order,
  draft?: Spec,
): Deed {
  if (purpose === 'look') return { operation: 'check' };
  if (purpose === 'patch') return { operation: 'maintain', maintenance: 'patch' };
  if (purpose === 'apply') {
    const { expectedGeneration, plan: shownPlan, confirm } = target;
    return { operation: 'converge', draft, expectedGeneration, shownPlan, confirm };
  }
  const pairing = present(
    task.pairings.find(({ kubernetes }) => kubernetes === version),
    "The rollout's release",
  );
  const patches = task.patches && version === task.to;
  const upgrade = { rolloutId: id, pairing, patches, ignoresRemovedApis: task.ignoresRemovedApis };
  return { operation: 'converge', draft, expectedGeneration: generation, upgrade };
}

/** Unless `isThorough`, the clusters that were waiting are taken to be so still, since there may be a thousand. */
export function stagedCourse(store: Store, rollout: Staged, isThorough: boolean): Course {
  const { id, state, approveAfter, approved, requestedBy } = rollout;
  return {
    id,
    mayStart: ['Running', 'Waiting', 'AwaitingApproval'].includes(state),
    needsApprovalAfter: (wave) => wave > approved && approveAfter.includes(wave),

    async turnOf(target): Promise<Turn> {
      const { waitsFor, message = '' } = target;
      if (!isThorough && waitsFor && waitsFor !== 'lock') return { state: 'Waiting', waitsFor, message };
      const cluster = await store.clusters.get(target.cluster);
      const spec = async (): Promise<Spec | undefined> =>
        cluster && (await store.stateOf(cluster).generation())?.spec;
      return turnOf(target, { rollout, cluster, spec, nowMs: Date.now() });
    },

    async requestFor(target) {
      const order = present(target.order, 'What to start');
      const cluster = await store.clusters.get(target.cluster);
      const stored =
        order.purpose === 'upgrade' && cluster && (await store.stateOf(cluster).generation(order.generation));
      const draft =
        order.purpose === 'apply'
          ? await shelfOf(store, id, target.cluster).draft()
          : stored
            ? stored.spec
            : undefined;
      const labels = cluster ? (cluster.labels ?? {}) : draft && labelsOf(draft);
      return {
        ...deedOf(rollout, target, order, draft),
        requestedBy,
        labels,
        isHeldToLabels: true,
        resolveClusterId: async () =>
          target.clusterId ?? (await store.clusters.getOrCreate(target.cluster, labels)).id,
      };
    },
  };
}
