import { type KubeObject, nameOf } from '../base/kube-object.ts';
import type { PartName, Plan } from '../contract/plan.ts';
import type { Generation } from '../model/generation.ts';
import { addonObjects } from '../parts/addons/addons.ts';
import { departureObjects } from '../parts/addons/departed.ts';
import { oidcObjects } from '../parts/addons/people.ts';
import { PARTS } from '../parts/parts.ts';

interface Wanted {
  object: KubeObject;
  part?: PartName;
}

/** By name, all that a generation puts into the cluster. */
export function wantedObjects(generation: Generation): Map<string, Wanted> {
  const builtIn = [...addonObjects(generation), ...departureObjects(generation.departed)];
  const wanted: Wanted[] = [
    ...builtIn.flatMap(({ action, object }) => (action === 'apply' ? { object } : [])),
    ...oidcObjects(generation.spec).map((object) => ({ object })),
    ...PARTS.flatMap(({ name, objectsOf }) =>
      objectsOf(generation).map((object) => ({ object, part: name })),
    ),
  ];
  return new Map(wanted.map((each) => [nameOf(each.object), each]));
}

export function objectsToApply(changes: Plan['addons'], generation: Generation): KubeObject[] {
  const wanted = wantedObjects(generation);
  return changes.flatMap(({ action, object }) => (action === 'apply' && wanted.get(object)?.object) || []);
}
