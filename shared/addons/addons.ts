import { z } from 'zod';
import { sha256 } from '../digest.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Blueprint } from '../plan/generation.ts';
import { corednsObjects, hasOtherBudget } from './coredns.ts';
import { enforcesPolicy, usesBuiltinNetwork } from './network-settings.ts';
import { contains, type KubeObject, pathOf } from './object.ts';
import { ACCESS_OBJECTS, NETWORK_OBJECTS, POLICY_OBJECTS } from './rbac.ts';

const OURS = { metadata: { labels: { 'app.kubernetes.io/managed-by': 'keelson' } } };

export interface AddonChange {
  action: 'apply' | 'remove';
  object: KubeObject;
}

/** The digest shows a change that only takes fields away, which `contains` would not. */
function stamped(object: KubeObject): KubeObject {
  const labels = { ...object.metadata.labels, ...OURS.metadata.labels };
  const annotations = { 'keelson.dev/digest': sha256(JSON.stringify(object)) };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

/** Every built-in object, with whether this generation wants it. */
export function addonObjects(blueprint: Blueprint): AddonChange[] {
  const { spec } = blueprint;
  const group = (objects: KubeObject[], isWanted: boolean): AddonChange[] =>
    objects.map((object) => ({ action: isWanted ? 'apply' : 'remove', object: stamped(object) }));
  return [
    ...group(NETWORK_OBJECTS, usesBuiltinNetwork(spec)),
    ...group(POLICY_OBJECTS, enforcesPolicy(spec)),
    ...group(ACCESS_OBJECTS, true),
    ...group(corednsObjects(blueprint), spec.dns.provider === 'coredns'),
  ];
}

/** With no API server to ask, everything wanted is to be applied. Nothing is removed that is not labelled ours. */
export async function addonChanges(
  kube: KubeClient | undefined,
  blueprint: Blueprint,
): Promise<AddonChange[]> {
  const givesWay = kube !== undefined && (await hasOtherBudget(kube));
  const objects = addonObjects(blueprint).map(
    (change): AddonChange =>
      givesWay && change.object.kind === 'PodDisruptionBudget' ? { ...change, action: 'remove' } : change,
  );
  const live = await Promise.all(objects.map(({ object }) => kube?.get(pathOf(object), z.unknown())));
  return objects.filter(({ action, object }, index) =>
    action === 'apply' ? !contains(live[index], object) : contains(live[index], OURS),
  );
}
