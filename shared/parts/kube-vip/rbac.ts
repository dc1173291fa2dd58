import type { KubeObject } from '../../base/kube-object.ts';
import { KUBE_VIP_GROUP } from '../../pki/node-certificates.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { leaseNamespaceOf, leasesOf } from '../../spec/kube-vip/settings.ts';
import { clusterRole, clusterRoleBinding } from '../addons/rbac.ts';

/** Of every role and binding. */
export const RBAC_NAME = 'keelson:kube-vip';
export const RBAC_GROUP = 'rbac.authorization.k8s.io';

const SUBJECT = { kind: 'Group', name: KUBE_VIP_GROUP };
const LEASES = { apiGroups: ['coordination.k8s.io'], resources: ['leases'] };

function leaseObjects(namespace: string, leases: string[]): KubeObject[] {
  const head = (kind: string): KubeObject => ({
    apiVersion: `${RBAC_GROUP}/v1`,
    kind,
    metadata: { name: RBAC_NAME, namespace },
  });
  // RBAC cannot limit `create` by name. The names keep it from the scheduler's and controller manager's Leases.
  const rules = [
    { ...LEASES, verbs: ['create'] },
    { ...LEASES, resourceNames: leases, verbs: ['get', 'update'] },
  ];
  const roleRef = { apiGroup: RBAC_GROUP, kind: 'Role', name: RBAC_NAME };
  return [
    { ...head('Role'), rules },
    { ...head('RoleBinding'), roleRef, subjects: [SUBJECT] },
  ];
}

function serviceObjects({ svc_election }: KubeVipSpec): KubeObject[] {
  const read = ['get', 'list', 'watch'];
  const rules = [
    { apiGroups: [''], resources: ['services'], verbs: [...read, 'update'] },
    { apiGroups: [''], resources: ['services/status'], verbs: ['update'] },
    { apiGroups: [''], resources: ['endpoints'], verbs: read },
    { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: read },
    ...(svc_election ? [{ ...LEASES, verbs: ['create', 'get', 'update'] }] : []),
  ];
  return [clusterRole(RBAC_NAME, rules), clusterRoleBinding(RBAC_NAME, RBAC_NAME, SUBJECT)];
}

/** Only the rights that these settings use. BGP for the API alone, without an election, uses none. */
export function kubeVipRbac(settings: KubeVipSpec): KubeObject[] {
  const leases = leasesOf(settings);
  return [
    ...(leases.length > 0 ? leaseObjects(leaseNamespaceOf(settings), leases) : []),
    ...(settings.svc_enable ? serviceObjects(settings) : []),
  ];
}
