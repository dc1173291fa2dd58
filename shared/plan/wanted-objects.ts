import { addonObjects } from '../addons/addons.ts';
import { departureObjects } from '../addons/departed.ts';
import { type KubeObject, nameOf } from '../addons/object.ts';
import type { PartName, Plan } from '../contract/plan.ts';
import { objectsOf as fluxObjectsOf } from '../flux/stored.ts';
import { kubeVipRbac } from '../kube-vip/rbac.ts';
import { objectsOf } from '../manifests/stored.ts';
import type { Generation } from './generation.ts';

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
