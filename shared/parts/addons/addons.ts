import { type AddonChange, type KubeObject, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { applyOwned, hasDrifted, isOwned, owned, readLive } from '../../kube/owned.ts';
import type { Blueprint, Generation } from '../../model/generation.ts';
import { enforcesPolicy, usesBuiltinNetwork } from '../../spec/network-settings.ts';
import { PROBE_POLICY, probesNetwork } from '../../spec/probe.ts';
import { corednsObjects, hasOtherBudget } from './coredns.ts';
import { departureObjects } from './departed.ts';
import { ACCESS_OBJECTS, NETWORK_OBJECTS, POLICY_OBJECTS } from './rbac.ts';

/** Every built-in object, with whether this generation wants it. */
export function addonObjects(blueprint: Blueprint): AddonChange[] {
  const { spec } = blueprint;
  const group = (objects: KubeObject[], isWanted: boolean): AddonChange[] =>
    objects.map((object) => ({ action: isWanted ? 'apply' : 'remove', object: owned(object) }));
  return [
    ...group(NETWORK_OBJECTS, usesBuiltinNetwork(spec)),
    ...group(POLICY_OBJECTS, enforcesPolicy(spec)),
    ...group([PROBE_POLICY], probesNetwork(spec)),
    ...group(ACCESS_OBJECTS, true),
    ...group(corednsObjects(blueprint), spec.dns.provider === 'coredns'),
  ];
}

/**
 * With no API server to ask, everything wanted is to be applied. Nothing is removed that is not labelled ours. Without
 * `departed`, as in most checks, the objects for removed nodes are not looked for.
 */
export async function addonChanges(
  kube: KubeClient | undefined,
  blueprint: Blueprint & Pick<Generation, 'departed'>,
): Promise<AddonChange[]> {
  const givesWay = kube !== undefined && (await hasOtherBudget(kube));
  const barriers = (blueprint.departed ? departureObjects(blueprint.departed) : []).map((change) => ({
    ...change,
    object: owned(change.object),
  }));
  const objects = [...addonObjects(blueprint), ...barriers].map(
    (change): AddonChange =>
      givesWay && change.object.kind === 'PodDisruptionBudget' ? { ...change, action: 'remove' } : change,
  );
  const found = await Promise.all(objects.map(({ object }) => kube && readLive(kube, object)));
  return objects.filter(({ action, object }, index) => {
    const live = found[index];
    return action === 'apply' ? hasDrifted(live, object) : live !== undefined && isOwned(live);
  });
}

export async function applyAddonChanges(kube: KubeClient, changes: AddonChange[]): Promise<void> {
  for (const { action, object } of changes)
    await (action === 'apply' ? applyOwned(kube, object) : kube.delete(pathOf(object)));
}
