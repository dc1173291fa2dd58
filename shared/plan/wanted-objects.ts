import { type KubeObject, nameOf } from '../base/kube-object.ts';
import type { PartName, Plan } from '../contract/plan.ts';
import { objectsOf as fluxObjectsOf } from '../model/flux.ts';
import type { Generation } from '../model/generation.ts';
import { objectsOf } from '../model/manifests.ts';
import { addonObjects } from '../parts/addons/addons.ts';
import { departureObjects } from '../parts/addons/departed.ts';
import { kubeVipRbac } from '../parts/kube-vip/rbac.ts';

interface Wanted {
  object: KubeObject;
  part?: PartName;
}

/** By name, all that a generation puts into the cluster. */
export function wantedObjects(generation: Generation): Map<string, Wanted> {
  const { spec, manifests, agent, flux, departed } = generation;
  const builtIn = [...addonObjects(generation), ...departureObjects(departed)];
  const groups: [PartName | undefined, KubeObject[]][] = [
    [undefined, builtIn.flatMap(({ action, object }) => (action === 'apply' ? object : []))],
    ['Addons', objectsOf(manifests)],
    ['Agent', agent?.objects ?? []],
    ['KubeVip', spec.kube_vip ? kubeVipRbac(spec.kube_vip) : []],
    ['Flux', flux ? fluxObjectsOf(flux) : []],
  ];
  return new Map(
    groups.flatMap(([part, objects]) => objects.map((object) => [nameOf(object), { object, part }])),
  );
}

export function objectsToApply(changes: Plan['addons'], generation: Generation): KubeObject[] {
  const wanted = wantedObjects(generation);
  return changes.flatMap(({ action, object }) => (action === 'apply' && wanted.get(object)?.object) || []);
}
