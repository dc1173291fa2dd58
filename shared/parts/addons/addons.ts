import { type AddonChange, type KubeObject, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { applyOwned, hasDrifted, isOwned, owned, readLive } from '../../kube/owned.ts';
import type { Binding } from '../../model/binding.ts';
import type { Blueprint, Generation } from '../../model/generation.ts';
import { enforcesPolicy, usesBuiltinNetwork } from '../../spec/network-settings.ts';
import { PROBE_POLICY, probesNetwork } from '../../spec/probe.ts';
import { corednsObjects, hasOtherBudget } from './coredns.ts';
import { departureObjects } from './departed.ts';
import { peopleChanges, prepareNamespace } from './people.ts';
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
 * `departed`, as in most checks, nothing is looked for that an earlier spec may have left.
 */
export async function addonChanges(
  kube: KubeClient | undefined,
  blueprint: Blueprint & Pick<Generation, 'departed'>,
  issued: Binding[] = [],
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
  const hasPeople = blueprint.departed || blueprint.spec.authentication.oidc || issued.length > 0;
  const [found, people] = await Promise.all([
    Promise.all(objects.map(({ object }) => kube && readLive(kube, object))),
    hasPeople ? peopleChanges(kube, blueprint.spec, issued) : [],
  ]);
  const due = objects.filter(({ action, object }, index) => {
    const live = found[index];
    return action === 'apply' ? hasDrifted(live, object) : live !== undefined && isOwned(live);
  });
  return [...due, ...people];
}

export async function applyAddonChanges(kube: KubeClient, changes: AddonChange[]): Promise<void> {
  for (const { action, object } of changes) {
    if (action === 'remove') await kube.delete(pathOf(object));
    else await (object.kind === 'Namespace' ? prepareNamespace : applyOwned)(kube, object);
  }
}
