import type { KubeObject } from '../../base/kube-object.ts';
import { ADMIN_GROUP } from '../../kube/kubeconfig.ts';
import { KUBELET_CLIENT_USER, NETWORK_GROUP } from '../../pki/node-certificates.ts';

export const RBAC = 'rbac.authorization.k8s.io';

export function clusterRole(name: string, rules: object[]): KubeObject {
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules };
}

export function clusterRoleBinding(
  name: string,
  role: string,
  subject: { kind: string; name: string; namespace?: string },
): KubeObject {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [subject],
  };
}

export const ACCESS_OBJECTS = [
  clusterRoleBinding('keelson:admins', 'cluster-admin', { kind: 'Group', name: ADMIN_GROUP }),
  clusterRoleBinding('keelson:kubelet-api', 'system:kubelet-api-admin', {
    kind: 'User',
    name: KUBELET_CLIENT_USER,
  }),
];

export const NETWORK_OBJECTS = [
  clusterRole('keelson:network', [{ apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch'] }]),
  clusterRoleBinding('keelson:network', 'keelson:network', { kind: 'Group', name: NETWORK_GROUP }),
];

/** What kube-router's firewall reads. */
export const POLICY_OBJECTS = [
  clusterRole(
    'keelson:network-policy',
    Object.entries({
      '': ['endpoints', 'namespaces', 'nodes', 'pods', 'services'],
      'discovery.k8s.io': ['endpointslices'],
      'networking.k8s.io': ['networkpolicies'],
    }).map(([group, resources]) => ({ apiGroups: [group], resources, verbs: ['get', 'list', 'watch'] })),
  ),
  clusterRoleBinding('keelson:network-policy', 'keelson:network-policy', {
    kind: 'Group',
    name: NETWORK_GROUP,
  }),
];
