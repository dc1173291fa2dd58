// The rights that RKE grants before it starts any kubelet.

const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = `${apiGroup}/v1`;

export const JOB_DEPLOYER = { name: 'rke-job-deployer', namespace: 'kube-system' };

export function clusterRole(name: string, rules: object[]): object {
  return { apiVersion, kind: 'ClusterRole', metadata: { name }, rules };
}

export function binding(metadata: object, role: string, subject: object): object {
  const roleRef = { apiGroup, kind: 'ClusterRole', name: role };
  return { apiVersion, kind: 'ClusterRoleBinding', metadata, roleRef, subjects: [subject] };
}

export function rbacObjects(): object[] {
  const kubeletAccess = 'proxy-clusterrole-kubeapiserver';
  const resources = ['metrics', 'proxy', 'stats', 'log', 'spec'].map((part) => `nodes/${part}`);
  const nodes = {
    name: 'system:node',
    labels: { 'kubernetes.io/bootstrapping': 'rbac-defaults' },
    annotations: { 'rbac.authorization.kubernetes.io/autoupdate': 'false' },
  };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: JOB_DEPLOYER },
    binding({ name: 'job-deployer' }, 'cluster-admin', { kind: 'ServiceAccount', ...JOB_DEPLOYER }),
    // The kubelets share one name, which the Node authorizer does not know, so all their rights come from here.
    binding(nodes, 'system:node', { apiGroup, kind: 'Group', name: 'system:nodes' }),
    clusterRole(kubeletAccess, [{ apiGroups: [''], resources, verbs: ['get', 'list', 'watch', 'create'] }]),
    binding({ name: 'proxy-role-binding-kubernetes-master' }, kubeletAccess, {
      apiGroup,
      kind: 'User',
      name: 'kube-apiserver',
    }),
  ];
}
