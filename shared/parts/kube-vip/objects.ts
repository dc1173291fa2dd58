import { z } from 'zod';
import { type KubeObject, nameOf, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { applyOwned, hasDrifted, isOwned, liveObjectSchema, owned, readLive } from '../../kube/owned.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { leaseNamespaceOf, leasesOf, podNameOf } from '../../spec/kube-vip/settings.ts';
import { kubeVipRbac, RBAC_GROUP, RBAC_NAME } from './rbac.ts';

const KINDS = ['RoleBinding', 'Role', 'ClusterRoleBinding', 'ClusterRole'];

/** These are created if they are missing, and are never Keelson's to change or delete. */
function namespacesOf(settings: KubeVipSpec): KubeObject[] {
  const names = [podNameOf(settings).namespace];
  if (leasesOf(settings).length > 0) names.push(leaseNamespaceOf(settings));
  return [...new Set(names)]
    .filter((name) => name !== 'kube-system')
    .map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
}

export async function objectsToApply(
  kube: KubeClient | undefined,
  settings: KubeVipSpec,
): Promise<KubeObject[]> {
  const isDue = async (object: KubeObject): Promise<boolean> => {
    if (!kube) return true;
    if (object.kind === 'Namespace') return !(await kube.get(pathOf(object), z.unknown()));
    return hasDrifted(await readLive(kube, object), object);
  };
  const wanted = [...namespacesOf(settings), ...kubeVipRbac(settings).map(owned)];
  const due = await Promise.all(wanted.map(isDue));
  return wanted.filter((_, index) => due[index]);
}

/** Found by name in every namespace, since `cp_namespace` may have been another in any earlier generation. */
export async function objectsToRemove(
  kube: KubeClient,
  settings: KubeVipSpec | undefined,
): Promise<KubeObject[]> {
  const wanted = (settings ? kubeVipRbac(settings) : []).map(nameOf);
  const apiVersion = `${RBAC_GROUP}/v1`;
  const find = async (kind: string): Promise<KubeObject[]> => {
    const query = { fieldSelector: `metadata.name=${RBAC_NAME}` };
    const live = await kube.list(`/apis/${apiVersion}/${kind.toLowerCase()}s`, liveObjectSchema, query);
    return live
      .filter(isOwned)
      .map(({ metadata: { name, namespace } }) => ({ apiVersion, kind, metadata: { name, namespace } }));
  };
  return (await Promise.all(KINDS.map(find))).flat().filter((object) => !wanted.includes(nameOf(object)));
}

export async function grantRights(kube: KubeClient, settings: KubeVipSpec): Promise<void> {
  for (const object of await objectsToApply(kube, settings)) {
    await (object.kind === 'Namespace'
      ? kube.create('/api/v1/namespaces', object)
      : applyOwned(kube, object));
  }
}

export async function revokeUnusedRights(kube: KubeClient, settings: KubeVipSpec | undefined): Promise<void> {
  for (const object of await objectsToRemove(kube, settings)) await kube.delete(pathOf(object));
}
