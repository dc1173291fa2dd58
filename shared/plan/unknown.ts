// With no API server to ask, the planner takes every Node and object to be due, which is right for the run. The plan may
// claim only those changes that follow from the spec. The rest is unknown.
import { type Change, type HostPlan, NODE_OBJECT, type PartName, type Plan } from '../contract/plan.ts';
import { kubeNodeSchema, newNodeObject, nodePatch } from '../kube/node-metadata.ts';
import type { Generation } from '../model/generation.ts';
import { runsOnce } from '../parts/manifests/live.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { fingerprint } from './fingerprint.ts';
import { wantedObjects } from './wanted-objects.ts';

/** Those of the `presumed` changes that the step from one generation to the next calls for. */
export function knownObjectChanges(
  presumed: Plan['addons'],
  previous: Generation | undefined,
  next: Generation,
): Plan['addons'] {
  if (!previous) return presumed;
  const [before, after] = [wantedObjects(previous), wantedObjects(next)];
  const isEdited = (name: string): boolean => {
    const object = after.get(name)?.object;
    return (
      object !== undefined &&
      (runsOnce(object) || fingerprint(object) !== fingerprint(before.get(name)?.object))
    );
  };
  const isNewPart = (part?: PartName): boolean => ![...before.values()].some((each) => each.part === part);
  const known = presumed.filter(
    ({ action, object, part }) =>
      action === 'remove' || (after.has(object) ? isEdited(object) : isNewPart(part)),
  );
  // Flux lists its own. What add-ons have dropped is deleted only once it has been seen to be theirs.
  const dropped = [...before]
    .filter(([name, { part }]) => !after.has(name) && part !== 'Addons' && part !== 'Flux')
    .map(([object, { part }]) => ({ action: 'remove' as const, object, ...(part && { part }) }));
  return [...known, ...dropped];
}

function editOf(before: NodeSpec, after: NodeSpec): Change[] {
  const { metadata, spec } = newNodeObject(before);
  const asStored = kubeNodeSchema.parse({ metadata: { ...metadata, resourceVersion: '' }, spec });
  const details = nodePatch(after, asStored)?.details;
  return details ? [{ phase: 'node', action: 'update', subject: NODE_OBJECT, details }] : [];
}

/** Only a node that the stored spec lacks is known to have no Node. */
export function knownHostChanges(presumed: HostPlan[], previous: Spec | undefined, next: Spec): HostPlan[] {
  const byName = (spec?: Spec): Map<string, NodeSpec> =>
    new Map(spec?.nodes.map((node) => [node.hostname_override, node]));
  const [stored, wanted] = [byName(previous), byName(next)];
  return presumed.flatMap((host) => {
    const [before, after] = [stored.get(host.name), wanted.get(host.name)];
    const changes = host.changes.flatMap((change) =>
      change.subject === NODE_OBJECT && before && after ? editOf(before, after) : change,
    );
    return changes.length > 0 ? { ...host, changes } : [];
  });
}
