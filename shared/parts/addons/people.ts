// People's rights in the cluster: the groups of the certificates that Keelson issues, and those of an OIDC provider.

import type { AddonChange, KubeObject } from '../../base/kube-object.ts';
import { nameOf, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { groupOf } from '../../kube/kubeconfig.ts';
import { hasDrifted, isOwned, type LiveObject, liveObjectSchema, owned } from '../../kube/owned.ts';
import type { Binding } from '../../model/binding.ts';
import { POD_SECURITY_LEVEL, podSecurityOf } from '../../spec/admission.ts';
import { OIDC_PREFIX } from '../../spec/blocks/oidc.ts';
import type { Spec } from '../../spec/schema.ts';
import { RBAC } from './rbac.ts';

/** Says where a binding comes from. Only those from the spec are ever removed, since certificates stay in use. */
const SOURCE = 'keelson.dev/people';
export const NAMESPACES = '/api/v1/namespaces';

function bindingObject(
  name: string,
  source: string,
  { role, namespace }: Binding,
  groups: string[],
): KubeObject {
  return owned({
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name, namespace, labels: { [SOURCE]: source } },
    roleRef: {
      apiGroup: RBAC,
      kind: 'ClusterRole',
      name: role === 'admin' && !namespace ? 'cluster-admin' : role,
    },
    subjects: groups.map((group) => ({ kind: 'Group', name: group })),
  });
}

function issuedObject(binding: Binding): KubeObject {
  return bindingObject(`keelson:${binding.role}`, 'issued', binding, [groupOf(binding)]);
}

function oidcBindings({ authentication: { oidc } }: Spec): (Binding & { group: string })[] {
  return (oidc?.bindings ?? []).flatMap(({ group, role, namespaces }) =>
    (namespaces ?? [undefined]).map((namespace) => ({ group: OIDC_PREFIX + group, role, namespace })),
  );
}

/** One for each role in each place, with all the groups that have it there. */
export function oidcObjects(spec: Spec): KubeObject[] {
  const bindings = oidcBindings(spec);
  const places = new Map(bindings.map((binding) => [groupOf(binding), binding]));
  return [...places].map(([place, binding]) => {
    const groups = bindings.filter((other) => groupOf(other) === place).map(({ group }) => group);
    return bindingObject(`keelson:oidc:${binding.role}`, 'oidc', binding, [...new Set(groups)].sort());
  });
}

/**
 * Whoever may run a privileged pod has its node, and from there the cluster. So a namespace in which people may write
 * gets the baseline level, unless the spec or its own label has chosen one.
 */
export function confinementOf(
  spec: Spec,
  { role }: Binding,
  live?: LiveObject,
): Record<string, string> | undefined {
  const isChosen =
    live?.metadata.labels[POD_SECURITY_LEVEL] || podSecurityOf(spec).defaults.enforce !== 'privileged';
  return role === 'view' || isChosen ? undefined : { [POD_SECURITY_LEVEL]: 'baseline' };
}

function namespaceChanges(spec: Spec, bindings: Binding[], live: Map<string, LiveObject>): KubeObject[] {
  const changes = new Map<string, KubeObject>();
  for (const { role, namespace: name } of bindings) {
    const labels = name && confinementOf(spec, { role }, live.get(name));
    if (name && (labels || !(live.has(name) || changes.has(name))))
      changes.set(name, {
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name, ...(labels && { labels }) },
      });
  }
  return [...changes.values()];
}

function applying(objects: KubeObject[]): AddonChange[] {
  return objects.map((object) => ({ action: 'apply', object }));
}

/** What gives these bindings effect, in namespaces that exist. */
export function issuedChanges(
  spec: Spec,
  bindings: Binding[],
  namespaces: Map<string, LiveObject>,
): AddonChange[] {
  return applying([...namespaceChanges(spec, bindings, namespaces), ...bindings.map(issuedObject)]);
}

/** A namespace is not Keelson's. Applying it would take away what an add-on has applied under the same manager. */
export async function prepareNamespace(kube: KubeClient, namespace: KubeObject): Promise<void> {
  if (!(await kube.create(NAMESPACES, namespace)))
    await kube.patch(pathOf(namespace), { metadata: namespace.metadata });
}

/** Every binding for people that the cluster has. The items of a list do not say their kind. */
export async function listBindings(kube: KubeClient): Promise<(LiveObject & KubeObject)[]> {
  const ofKind = async (kind: string): Promise<(LiveObject & KubeObject)[]> => {
    const path = `/apis/${RBAC}/v1/${kind.toLowerCase()}s`;
    const items = await kube.list(path, liveObjectSchema, { labelSelector: SOURCE });
    return items.filter(isOwned).map((item) => ({ ...item, apiVersion: `${RBAC}/v1`, kind }));
  };
  return (await Promise.all(['ClusterRoleBinding', 'RoleBinding'].map(ofKind))).flat();
}

export async function listNamespaces(kube: KubeClient): Promise<Map<string, LiveObject>> {
  return new Map((await kube.list(NAMESPACES, liveObjectSchema)).map((each) => [each.metadata.name, each]));
}

/** The spec's namespaces are created. A binding that was issued for one that is gone waits for its return. */
export async function peopleChanges(
  kube: KubeClient | undefined,
  spec: Spec,
  issued: Binding[],
): Promise<AddonChange[]> {
  const declared = oidcBindings(spec);
  const isNamespaced = [...declared, ...issued].some(({ namespace }) => namespace);
  const [found, namespaces] = await Promise.all([
    kube ? listBindings(kube) : [],
    kube && isNamespaced ? listNamespaces(kube) : new Map<string, LiveObject>(),
  ]);
  const isEnding = (namespace = ''): boolean =>
    namespaces.get(namespace)?.metadata.deletionTimestamp !== undefined;
  const placed = issued.filter(({ namespace }) => !namespace || namespaces.has(namespace));
  const wanted = [...oidcObjects(spec), ...placed.map(issuedObject)];
  const live = new Map(found.map((object) => [nameOf(object), object]));
  const due = [
    ...namespaceChanges(spec, [...declared, ...placed], namespaces),
    ...wanted.filter(
      (object) => !isEnding(object.metadata.namespace) && hasDrifted(live.get(nameOf(object)), object),
    ),
  ];
  const names = new Set(wanted.map(nameOf));
  const stale = found.filter(
    (object) => object.metadata.labels[SOURCE] === 'oidc' && !names.has(nameOf(object)),
  );
  return [...stale.map((object): AddonChange => ({ action: 'remove', object })), ...applying(due)];
}
