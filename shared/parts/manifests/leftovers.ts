// The objects that earlier generations' add-ons created, and that the spec no longer has.
import { contains, type KubeObject } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Discovery } from '../../kube/discovery.ts';
import { liveObjectSchema } from '../../kube/owned.ts';
import type { Cluster } from '../../model/cluster.ts';
import { DEFAULT_NAMESPACE, groupOf, identityOf, type Manifest, objectsOf } from '../../model/manifests.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import { wasCreatedForAddon } from './live.ts';

export interface Leftover {
  field: string;
  object: KubeObject;
  path: string;
}

/** From the last generation that was applied whole to the latest, since one that failed may have applied a part. */
export async function earlierManifests(state: ClusterState, cluster: Cluster): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (let number = cluster.appliedGeneration; number <= cluster.generation; number++)
    manifests.push(...((await state.generation(number))?.manifests ?? []));
  return manifests;
}

/** Whether deleting `object` would take `other` with it. */
function holds(object: KubeObject, other: KubeObject, hasNamespace: boolean): boolean {
  const { name } = object.metadata;
  if (object.kind === 'Namespace' && (other.metadata.namespace ?? DEFAULT_NAMESPACE) === name) return true;
  if (
    object.kind === 'CustomResourceDefinition' &&
    contains(object.spec, { group: groupOf(other), names: { kind: other.kind } })
  )
    return true;
  // The same object, if its kind has no namespace and only one of the two names one.
  return (
    !hasNamespace &&
    groupOf(other) === groupOf(object) &&
    other.kind === object.kind &&
    other.metadata.name === name
  );
}

/** In the order in which they go: the reverse of that in which they came. */
export async function findLeftovers(
  kube: KubeClient,
  discovery: Discovery,
  earlier: Manifest[],
  manifests: Manifest[],
): Promise<Leftover[]> {
  const wanted = objectsOf(manifests);
  const seen = new Set(wanted.map(identityOf));
  const leftovers: Leftover[] = [];
  for (const { field, objects } of earlier) {
    for (const object of objects) {
      if (seen.has(identityOf(object))) continue;
      seen.add(identityOf(object));
      const location = await discovery.locateInAnyVersion(object);
      if (!location || wanted.some((other) => holds(object, other, location.namespace !== undefined)))
        continue;
      const live = await kube.get(location.path, liveObjectSchema);
      if (!live || !wasCreatedForAddon(live) || live.metadata.deletionTimestamp) continue;
      const metadata = { ...object.metadata, namespace: location.namespace };
      leftovers.unshift({ field, object: { ...object, metadata }, path: location.path });
    }
  }
  return leftovers;
}

const HOLDS_DATA = ['Namespace', 'PersistentVolumeClaim', 'PersistentVolume', 'CustomResourceDefinition'];

function holdsData({ kind, spec }: KubeObject): boolean {
  return (
    HOLDS_DATA.includes(kind) ||
    contains(spec, { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } })
  );
}

/** The names to confirm. A field that has become empty is one, since a template that failed leaves the same. */
export function prunesOf(leftovers: Leftover[], manifests: Manifest[]): string[] {
  const emptied = leftovers
    .map(({ field }) => field)
    .filter((field) => field.startsWith('addons') && !manifests.some((manifest) => manifest.field === field));
  const stores = leftovers
    .map(({ object }) => object)
    .filter(holdsData)
    .map(({ kind, metadata }) =>
      [kind, metadata.namespace, metadata.name].filter(Boolean).join('/').toLowerCase(),
    );
  return [...new Set([...emptied.map((field) => `spec/${field}`), ...stores])];
}

/** One ingress controller gives way to another. It holds the hosts' ports, so it has to go first. */
export function isReplaced({ field }: Leftover, manifests: Manifest[]): boolean {
  return field === 'ingress' && manifests.some((manifest) => manifest.field === field);
}

/** What the list of removed objects does not make plain. */
export function notesOn(leftovers: Leftover[], manifests: Manifest[]): string[] {
  return leftovers.flatMap((leftover) => {
    const { kind, metadata } = leftover.object;
    if (kind === 'IngressClass' && isReplaced(leftover, manifests))
      return `No Ingress is served until the new controller has started. After that, those of the class "${metadata.name}" stay unserved, and the old controller's annotations do nothing, even those that restrict access.`;
    if (kind === 'StorageClass' && leftover.field === 'storage')
      return `Volumes of the class "${metadata.name}" keep their data, and pods can still use them. None is made or deleted any more.`;
    return [];
  });
}
