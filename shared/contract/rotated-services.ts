/** RKE's names. Apart from the schemas, so that completion need not load zod. */
export const ROTATED_SERVICES = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kube-proxy',
] as const;
