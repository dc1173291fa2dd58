// Deletes in the order that lets Flux prune. It prunes nothing, silently, once its account or its rights have gone.

import { PermanentError } from '../../base/errors.ts';
import { nameOf, pathOf } from '../../base/kube-object.ts';
import type { Plan } from '../../contract/plan.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { StoredFlux } from '../../model/flux.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import { deployKeyName } from './deploy-keys.ts';
import { APPLIER_KINDS, FLUX_KINDS, isOneOf, LABELS } from './kinds.ts';
import { findLeftovers, type Leftover, pruneNameOf } from './leftovers.ts';
import { listFlux } from './live.ts';
import { applyInOrder, survey } from './ownership.ts';

export interface Removal {
  kube: KubeClient;
  state: ClusterState;
  clusterId: string;
  wanted: StoredFlux;
  /** Of the last generation that was applied whole. */
  applied?: StoredFlux;
  plan: Pick<Plan, 'addons' | 'prunes'>;
}

function refuseUnplanned(appliers: Leftover[], { wanted, plan }: Removal): void {
  const unplanned = appliers.find((leftover) => {
    const prune = pruneNameOf(leftover, wanted);
    const isListed = plan.addons.some(
      ({ action, object }) => action === 'remove' && object === nameOf(leftover.object),
    );
    return !isListed || (prune !== undefined && !plan.prunes?.includes(prune));
  });
  if (!unplanned) return;
  throw new PermanentError({
    cause: `Removing ${nameOf(unplanned.object)} would go beyond what this run's plan showed.`,
    remedy: "Run 'keelson up' again.",
  });
}

/** The rights come from what was stored, never from a label, which a tenant can change. */
async function restoreAccess(appliers: Leftover[], { kube, applied }: Removal): Promise<void> {
  const namespaces = appliers
    .filter(({ isLeaving }) => !isLeaving)
    .map(({ object }) => object.metadata.namespace);
  const access = (applied?.units ?? [])
    .filter((unit) => namespaces.includes(unit.namespace))
    .flatMap((unit) => unit.objects.filter(({ metadata }) => metadata.labels?.[LABELS.role] === 'access'));
  await applyInOrder(kube, (await survey(kube, access, false)).stale);
}

/**
 * What depends on another goes first, and configurations go before extensions: a custom resource cannot be
 * finalised once its operator has gone.
 */
async function deleteAppliers(appliers: Leftover[], removal: Removal): Promise<void> {
  const { kube, wanted } = removal;
  refuseUnplanned(appliers, removal);
  await restoreAccess(appliers, removal);
  const isNeeded = ({ object: { kind, metadata } }: Leftover): boolean =>
    appliers.some(({ object, spec }) =>
      object.kind === kind
        ? object.metadata.namespace === metadata.namespace &&
          spec.dependsOn.some(({ name }) => name === metadata.name)
        : kind === 'HelmRelease',
    );
  const free = appliers.filter((leftover) => !isNeeded(leftover));
  for (const leftover of (free.length > 0 ? free : appliers).filter(({ isLeaving }) => !isLeaving)) {
    const path = pathOf(leftover.object);
    // Flux prunes nothing for an object that is suspended.
    if (leftover.spec.suspend && pruneNameOf(leftover, wanted))
      await kube.patch(path, { spec: { suspend: false } });
    await kube.delete(path);
  }
}

/** One pass. Returns what still has to go before the next, or nothing once all has gone. */
export async function removeLeftovers(removal: Removal): Promise<string[]> {
  const { kube, state, clusterId, wanted } = removal;
  const leftovers = await findLeftovers(kube, clusterId, wanted);
  const namesOf = (some: Leftover[]): string[] => some.map(({ object }) => nameOf(object));

  const appliers = leftovers.filter(({ object }) => isOneOf(APPLIER_KINDS, object));
  if (appliers.length > 0) {
    await deleteAppliers(appliers, removal);
    return namesOf(appliers);
  }
  // Kustomizations and releases that came from a repository are pruned under the same account.
  const access = leftovers.filter(({ role }) => role === 'access');
  const namespaces = new Set(access.flatMap(({ object }) => object.metadata.namespace ?? []));
  const nested = await Promise.all(
    [...namespaces].map((namespace) => listFlux(kube, APPLIER_KINDS, namespace)),
  );
  const leaving = nested.flat().filter(({ metadata }) => metadata.deletionTimestamp);
  if (leaving.length > 0) return leaving.map(nameOf);

  const sources = leftovers.filter(({ object }) => isOneOf(FLUX_KINDS, object));
  for (const { object, role, unitName } of sources.length > 0 ? sources : leftovers) {
    const isKeyWanted = wanted.units.some((unit) => unit.name === unitName && unit.role === role);
    if (object.kind === 'Secret' && role === 'configuration' && !isKeyWanted)
      await state.deleteSecret(deployKeyName(unitName));
    await kube.delete(pathOf(object));
  }
  return namesOf(sources);
}
