// Objects whose content is wholly Keelson's. A field that someone else adds to one is drift, and is taken out again.
import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { TransientError } from '../base/errors.ts';
import { contains, containsExactly, type KubeObject, pathOf } from '../base/kube-object.ts';
import { FIELD_MANAGER, type KubeClient } from './client.ts';

export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'keelson' };

const stringMap = z.record(z.string(), z.string()).default({});
const managerSchema = z.looseObject({
  manager: z.string().default(''),
  operation: z.string(),
  subresource: z.string().optional(),
  fieldsV1: z.record(z.string(), z.unknown()).default({}),
});
type Manager = z.infer<typeof managerSchema>;

export const liveObjectSchema = z.looseObject({
  metadata: z.looseObject({
    name: z.string(),
    namespace: z.string().optional(),
    uid: z.string(),
    resourceVersion: z.string(),
    deletionTimestamp: z.string().optional(),
    labels: stringMap,
    annotations: stringMap,
    managedFields: z.array(managerSchema).default([]),
  }),
});
export type LiveObject = z.infer<typeof liveObjectSchema>;

export const DIGEST = 'keelson.dev/digest';

/**
 * Shows a change that only takes fields away. It leaves out a Secret's values, since an annotation is shown to those
 * who may not read them.
 */
export function digestOf(object: KubeObject): string {
  const shown = object.kind === 'Secret' ? { ...object, data: Object.keys(object.data ?? {}) } : object;
  return sha256(JSON.stringify(shown));
}

/** Labels an object as Keelson's, and stamps it with its digest. */
export function owned(object: KubeObject): KubeObject {
  const labels = { ...object.metadata.labels, ...MANAGED_BY };
  const annotations = { ...object.metadata.annotations, [DIGEST]: digestOf(object) };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

export function isOwned(live: LiveObject): boolean {
  return contains(live.metadata.labels, MANAGED_BY);
}

export function readLive(kube: KubeClient, object: KubeObject): Promise<LiveObject | undefined> {
  return kube.get(pathOf(object), liveObjectSchema);
}

function isOurs({ manager, operation }: Manager): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply';
}

/** Others may label and annotate an object, report its status, and give an account its pull secrets. */
const SHARED_FIELDS = ['f:metadata', 'f:status', 'f:secrets', 'f:imagePullSecrets'];

/** What `kubectl rollout restart` writes. Taking it out would only restart the pods again. */
const RESTART =
  /^\{"f:spec":\{"f:template":\{"f:metadata":\{"f:annotations":\{("\.":\{\},)?"f:kubectl\.kubernetes\.io\/restartedAt":\{\}\}{5}$/;

/** Holds even after someone has taken the label off. */
export function wasAppliedByKeelson(live: LiveObject): boolean {
  return live.metadata.managedFields.some(isOurs);
}

function contentOf(manager: Manager): Manager['fieldsV1'] {
  if (isOurs(manager) || manager.subresource === 'status') return {};
  if (RESTART.test(JSON.stringify(manager.fieldsV1))) return {};
  return Object.fromEntries(
    Object.entries(manager.fieldsV1).filter(([name]) => !SHARED_FIELDS.includes(name)),
  );
}

function editorsOf({ metadata }: LiveObject): Manager[] {
  return metadata.managedFields.filter((manager) => Object.keys(contentOf(manager)).length > 0);
}

/** Secrets must be given by `data`, since `stringData` is never read back. */
export function hasDrifted(live: LiveObject | undefined, wanted: KubeObject): boolean {
  // The token controller fills in a service account's Secret.
  const isFilledIn = wanted.type === 'kubernetes.io/service-account-token';
  // Whoever writes an object can also write its record of editors, so a grant is judged by its content. Elsewhere a
  // longer list may be an admission webhook's, which would come back after every repair.
  const isGrant = wanted.apiVersion.startsWith('rbac.authorization.k8s.io/') && !wanted.aggregationRule;
  const holds = isGrant ? containsExactly : contains;
  return !live || !holds(live, wanted) || (!isFilledIn && editorsOf(live).length > 0);
}

function union(first: unknown, second: unknown): Record<string, unknown> {
  const merged: Record<string, unknown> = { ...(first as object) };
  for (const [name, fields] of Object.entries(second as object)) merged[name] = union(merged[name], fields);
  return merged;
}

/** Applying leaves others' fields in place, so those are first recorded as ours. */
async function takeOverEdits(kube: KubeClient, path: string, live: LiveObject): Promise<boolean> {
  const editors = editorsOf(live);
  const [first] = editors;
  if (!first) return true;
  const { managedFields, resourceVersion } = live.metadata;
  const ours = managedFields.find(isOurs) ?? {
    ...first,
    manager: FIELD_MANAGER,
    operation: 'Apply',
    subresource: undefined,
    fieldsV1: {},
  };
  const fieldsV1 = editors.map(contentOf).reduce(union, ours.fieldsV1);
  const others = managedFields.filter((manager) => !isOurs(manager) && !editors.includes(manager));
  return kube.patch(path, {
    metadata: { resourceVersion, managedFields: [{ ...ours, fieldsV1 }, ...others] },
  });
}

const MAX_ATTEMPTS = 5;

export async function applyOwned(kube: KubeClient, object: KubeObject): Promise<void> {
  const path = pathOf(object);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const live = await readLive(kube, object);
    if (!live || (await takeOverEdits(kube, path, live))) return kube.apply(path, object);
  }
  throw new TransientError({
    cause: `Something else keeps changing ${path}.`,
    remedy: 'Stop it from doing so.',
  });
}
