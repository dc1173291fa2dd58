// Apart from the schemas, so that help and completion need not load zod.

export const ROTATION_KINDS = [
  'certificates',
  'ca',
  'service-account-key',
  'encryption-key',
  'recovery-key',
  'internal-ca',
] as const;

/** RKE's names. */
export const ROTATED_SERVICES = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubelet',
  'kube-proxy',
] as const;
