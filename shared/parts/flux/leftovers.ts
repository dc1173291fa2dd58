// What Keelson applied once and no longer wants. It is found by its labels, so that no failed run can lose track of it.
import { z } from 'zod';
import { type KubeObject, nameOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { liveObjectSchema, wasAppliedByKeelson } from '../../kube/owned.ts';
import { objectsOf, type StoredFlux, titleOf } from '../../model/flux.ts';
import { APPLIER_KINDS, collectionPath, FLUX_KINDS, type Kind, LABELS, objectOf } from './kinds.ts';

/** In the order of their removal. Never a namespace or a CRD, which would take along all that is in it. */
const REMOVABLE_KINDS: Kind[] = [
  ...new Set<Kind>([...APPLIER_KINDS, ...FLUX_KINDS.toReversed()]),
  'Deployment',
  'Service',
  'NetworkPolicy',
  'ResourceQuota',
  'ConfigMap',
  'Secret',
  'RoleBinding',
  'ClusterRoleBinding',
  'ClusterRole',
  'ServiceAccount',
];

const specSchema = z
  .object({
    prune: z.boolean().optional(),
    deletionPolicy: z.string().default('MirrorPrune'),
    suspend: z.boolean().optional(),
    dependsOn: z.array(z.object({ name: z.string() })).default([]),
  })
  .prefault({});

export interface Leftover {
  object: KubeObject;
  role: string;
  /** Of its configuration or extension. */
  unitName: string;
  spec: z.infer<typeof specSchema>;
  isLeaving: boolean;
}

function leftoverOf(object: KubeObject, isLeaving = false): Leftover {
  const { [LABELS.role]: role = '', [LABELS.name]: unitName = '' } = object.metadata.labels ?? {};
  return { object, role, unitName, spec: specSchema.parse(object.spec), isLeaving };
}

function unwanted(candidates: Leftover[], wanted: StoredFlux): Leftover[] {
  const names = new Set(objectsOf(wanted).map(nameOf));
  // A Flux that has passed into other hands keeps what Keelson installed of it.
  return candidates.filter(
    ({ object, role }) => !names.has(nameOf(object)) && !(role === 'system' && wanted.borrowed),
  );
}

export async function findLeftovers(
  kube: KubeClient,
  clusterId: string,
  wanted: StoredFlux,
): Promise<Leftover[]> {
  const labelSelector = `${LABELS.cluster}=${clusterId},${LABELS.role}`;
  const lists = REMOVABLE_KINDS.map(async (kind) => {
    const found = await kube.list(collectionPath(kind), liveObjectSchema, { labelSelector });
    // A copy that someone has made of an object carries its labels too.
    return found
      .filter(wasAppliedByKeelson)
      .map(({ metadata: { name, namespace, labels, deletionTimestamp }, spec }) =>
        leftoverOf(
          { ...objectOf(kind, name), metadata: { name, namespace, labels }, spec },
          deletionTimestamp !== undefined,
        ),
      );
  });
  return unwanted((await Promise.all(lists)).flat(), wanted);
}

/** For a plan that has no API server to ask. */
export function presumedLeftovers(earlier: StoredFlux[], wanted: StoredFlux): Leftover[] {
  const objects = new Map(earlier.flatMap(objectsOf).map((object) => [nameOf(object), object]));
  const removable = REMOVABLE_KINDS.flatMap((kind) =>
    [...objects.values()].filter((object) => object.kind === kind),
  );
  return unwanted(
    removable.map((object) => leftoverOf(object)),
    wanted,
  );
}

/** The name under which its removal has to be confirmed, if that takes workloads along. */
export function pruneNameOf(
  { object, role, unitName, spec }: Leftover,
  { units }: StoredFlux,
): string | undefined {
  const title = titleOf({ role, name: unitName });
  if (object.kind === 'HelmRelease') return title;
  const prunes = spec.deletionPolicy === 'MirrorPrune' ? spec.prune : spec.deletionPolicy !== 'Orphan';
  if (object.kind !== 'Kustomization' || !prunes) return undefined;
  const { name } = object.metadata;
  const key = name.startsWith(`${unitName}-`) ? name.slice(unitName.length + 1) : name;
  return units.some((unit) => titleOf(unit) === title) ? `${title}/${key}` : title;
}
