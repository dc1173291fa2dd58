/** Where Kubernetes and the add-ons that Keelson offers run. What users run elsewhere is theirs, and is never read. */
export const SYSTEM_NAMESPACES = [
  'kube-system',
  'keelson-system',
  'flux-system',
  'kube-flannel',
  'ingress-nginx',
  'traefik',
  'local-path-storage',
];

/** For each host, or for the whole of a linked cluster. */
export const POD_LOGS = { most: 24, lines: 100, bytes: 12 * 1024 };
