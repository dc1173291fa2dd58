// The command-line flags of each component, without their dashes.
import {
  AUDIT_LOG,
  CLUSTER_DOMAIN,
  DNS_ADDRESS,
  ETCD_TIMING,
  NODE_PORTS,
  POD_RANGE,
  SERVICE_RANGE,
  SSL,
} from './defaults.ts';
import { type RkeNode, withRole } from './nodes.ts';
import { certificatePath, configPath, etcdEntryName, keyPath } from './pki.ts';
import { KUBE_PROXY_ARGS } from './state.ts';

export type Flags = Record<string, string | number | boolean>;

export const ENCRYPTION_FILE = `${SSL}/encryption.yaml`;
export const AUDIT_POLICY_FILE = '/etc/kubernetes/audit-policy.yaml';
export const ETCD_DATA = '/var/lib/rancher/etcd/';

const CA = certificatePath('kube-ca');
const SIGNING_KEY = keyPath('kube-service-account-token');

export function etcdFlags(node: RkeNode, nodes: readonly RkeNode[]): Flags {
  const peers = withRole(nodes, 'etcd').map(({ name, address }) => `etcd-${name}=https://${address}:2380`);
  const own = etcdEntryName(node);
  return {
    name: `etcd-${node.name}`,
    'data-dir': ETCD_DATA,
    'listen-client-urls': 'https://0.0.0.0:2379',
    'listen-peer-urls': 'https://0.0.0.0:2380',
    'advertise-client-urls': `https://${node.address}:2379`,
    'initial-advertise-peer-urls': `https://${node.address}:2380`,
    'initial-cluster': peers.join(),
    'initial-cluster-state': 'new',
    'initial-cluster-token': 'etcd-cluster-1',
    'cipher-suites': 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384',
    'client-cert-auth': true,
    'trusted-ca-file': CA,
    'cert-file': certificatePath(own),
    'key-file': keyPath(own),
    'peer-client-cert-auth': true,
    'peer-trusted-ca-file': CA,
    'peer-cert-file': certificatePath(own),
    'peer-key-file': keyPath(own),
    ...ETCD_TIMING,
  };
}

export function apiServerFlags(node: RkeNode, nodes: readonly RkeNode[], encrypted: boolean): Flags {
  const ownFirst = withRole(nodes, 'etcd').sort((a, b) => Number(b === node) - Number(a === node));
  return {
    'advertise-address': node.address,
    'bind-address': '0.0.0.0',
    'secure-port': 6443,
    'tls-cert-file': certificatePath('kube-apiserver'),
    'tls-private-key-file': keyPath('kube-apiserver'),
    'client-ca-file': CA,
    'anonymous-auth': false,
    'allow-privileged': true,
    profiling: false,
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'etcd-servers': ownFirst.map(({ address }) => `https://${address}:2379`).join(),
    'etcd-prefix': '/registry',
    'etcd-cafile': CA,
    'etcd-certfile': certificatePath('kube-node'),
    'etcd-keyfile': keyPath('kube-node'),
    'kubelet-client-certificate': certificatePath('kube-apiserver'),
    'kubelet-client-key': keyPath('kube-apiserver'),
    'kubelet-preferred-address-types': 'InternalIP,ExternalIP,Hostname',
    'proxy-client-cert-file': certificatePath('kube-apiserver-proxy-client'),
    'proxy-client-key-file': keyPath('kube-apiserver-proxy-client'),
    'requestheader-client-ca-file': certificatePath('kube-apiserver-requestheader-ca'),
    'requestheader-allowed-names': 'kube-apiserver-proxy-client',
    'requestheader-username-headers': 'X-Remote-User',
    'requestheader-group-headers': 'X-Remote-Group',
    'requestheader-extra-headers-prefix': 'X-Remote-Extra-',
    'service-account-issuer': 'rke',
    'api-audiences': 'unknown',
    'service-account-key-file': SIGNING_KEY,
    'service-account-signing-key-file': SIGNING_KEY,
    'service-cluster-ip-range': SERVICE_RANGE,
    'service-node-port-range': NODE_PORTS,
    'audit-policy-file': AUDIT_POLICY_FILE,
    'audit-log-path': AUDIT_LOG.path,
    'audit-log-format': AUDIT_LOG.format,
    'audit-log-maxage': AUDIT_LOG.maxAge,
    'audit-log-maxbackup': AUDIT_LOG.maxBackup,
    'audit-log-maxsize': AUDIT_LOG.maxSize,
    ...(encrypted && { 'encryption-provider-config': ENCRYPTION_FILE }),
  };
}

export function schedulerFlags(identity = 'kube-scheduler'): Flags {
  const kubeconfig = configPath(identity);
  return {
    kubeconfig,
    'authentication-kubeconfig': kubeconfig,
    'authorization-kubeconfig': kubeconfig,
    'leader-elect': true,
    profiling: false,
  };
}

export function controllerManagerFlags(): Flags {
  return {
    ...schedulerFlags('kube-controller-manager'),
    'allocate-node-cidrs': true,
    'configure-cloud-routes': false,
    'cluster-cidr': POD_RANGE,
    'service-cluster-ip-range': SERVICE_RANGE,
    'node-monitor-grace-period': '40s',
    'root-ca-file': CA,
    'service-account-private-key-file': SIGNING_KEY,
    'use-service-account-credentials': true,
  };
}

/** With no serving certificate named, kubelet signs its own. */
export function kubeletFlags({ name, roles }: RkeNode): Flags {
  const isTainted = roles.includes('controlplane') && !roles.includes('worker');
  return {
    'hostname-override': name,
    kubeconfig: configPath('kube-node'),
    'client-ca-file': CA,
    'anonymous-auth': false,
    'authentication-token-webhook': true,
    'authorization-mode': 'Webhook',
    'read-only-port': 0,
    'container-runtime-endpoint': 'unix:///var/run/cri-dockerd.sock',
    'cgroup-driver': 'cgroupfs',
    'cluster-dns': DNS_ADDRESS,
    'cluster-domain': CLUSTER_DOMAIN,
    'fail-swap-on': false,
    'resolv-conf': '/etc/resolv.conf',
    'root-dir': '/var/lib/kubelet',
    'volume-plugin-dir': '/var/lib/kubelet/volumeplugins',
    ...(isTainted && { 'register-with-taints': 'node-role.kubernetes.io/controlplane=true:NoSchedule' }),
  };
}

export function kubeProxyFlags({ name }: RkeNode): Flags {
  return {
    'hostname-override': name,
    kubeconfig: configPath('kube-proxy'),
    'cluster-cidr': POD_RANGE,
    'healthz-bind-address': '127.0.0.1',
    ...KUBE_PROXY_ARGS,
  };
}
