// What RKE chooses when cluster.yml does not say, for the one release that the likeness runs.

export const KUBERNETES = '1.32.3';
export const RKE_VERSION = `v${KUBERNETES}-rancher1-1`;
export const CLUSTER_NAME = 'lab';
export const CLUSTER_DOMAIN = 'cluster.local';
export const POD_RANGE = '10.42.0.0/16';
export const SERVICE_RANGE = '10.43.0.0/16';
export const API_SERVICE_ADDRESS = '10.43.0.1';
export const DNS_ADDRESS = '10.43.0.10';
export const NODE_PORTS = '30000-32767';
export const SSL = '/etc/kubernetes/ssl';
export const SNAPSHOTS = '/opt/rke/etcd-snapshots';
export const ETCD_TIMING = { 'election-timeout': '5000', 'heartbeat-interval': '500' };

export const IMAGES = {
  etcd: 'rancher/mirrored-coreos-etcd:v3.5.16',
  kubernetes: `rancher/hyperkube:v${KUBERNETES}-rancher1`,
  tools: 'rancher/rke-tools:v0.1.111',
  pause: 'rancher/mirrored-pause:3.7',
  coredns: 'rancher/mirrored-coredns-coredns:1.11.3',
};

export const AUDIT_LOG = {
  maxAge: 30,
  maxBackup: 10,
  maxSize: 100,
  path: '/var/log/kube-audit/audit-log.json',
  format: 'json',
  policy: {
    kind: 'Policy',
    apiVersion: 'audit.k8s.io/v1',
    metadata: { creationTimestamp: null },
    rules: [{ level: 'Metadata' }],
  },
};
