// A user's cluster.yml, and the cluster.rkestate that `rke up` writes for it. Needs no lab.
import { randomBytes } from 'node:crypto';
import { stringify } from 'yaml';
import {
  AUDIT_LOG,
  CLUSTER_DOMAIN,
  CLUSTER_NAME,
  DNS_ADDRESS,
  ETCD_TIMING,
  IMAGES,
  NODE_PORTS,
  POD_RANGE,
  RKE_VERSION,
  SERVICE_RANGE,
} from './defaults.ts';
import type { RkeNode } from './nodes.ts';
import { certificatesBundle } from './pki.ts';

export interface StateOptions {
  nodes: readonly RkeNode[];
  encrypted?: boolean;
  sshKeyPath?: string;
}

export type RkeState = Awaited<ReturnType<typeof rkeState>>['state'];

const USER = 'ops';
export const KUBE_PROXY_ARGS = { 'conntrack-max-per-core': '0' };

function clusterYml({ nodes, encrypted, sshKeyPath }: Required<StateOptions>) {
  return {
    cluster_name: CLUSTER_NAME,
    kubernetes_version: RKE_VERSION,
    ssh_key_path: sshKeyPath,
    nodes: nodes.map(({ name, address, roles }) => ({
      address,
      user: USER,
      role: [...roles],
      hostname_override: name,
    })),
    network: { plugin: 'none' },
    ingress: { provider: 'none' },
    monitoring: { provider: 'none' },
    services: {
      ...(encrypted && { 'kube-api': { secrets_encryption_config: { enabled: true } } }),
      kubeproxy: { extra_args: { ...KUBE_PROXY_ARGS } },
    },
  };
}

function services(encrypted: boolean) {
  const image = IMAGES.kubernetes;
  return {
    etcd: { image: IMAGES.etcd, extraArgs: ETCD_TIMING, snapshot: true, retention: '72h', creation: '12h' },
    kubeApi: {
      image,
      serviceClusterIpRange: SERVICE_RANGE,
      serviceNodePortRange: NODE_PORTS,
      ...(encrypted && { secretsEncryptionConfig: { enabled: true } }),
      auditLog: { enabled: true, configuration: AUDIT_LOG },
    },
    kubeController: { image, clusterCidr: POD_RANGE, serviceClusterIpRange: SERVICE_RANGE },
    scheduler: { image },
    kubelet: {
      image,
      clusterDomain: CLUSTER_DOMAIN,
      infraContainerImage: IMAGES.pause,
      clusterDnsServer: DNS_ADDRESS,
    },
    kubeproxy: { image, extraArgs: KUBE_PROXY_ARGS },
  };
}

/** Most empty values are left out, but never an empty section. */
function rkeConfig({ nodes, encrypted, sshKeyPath }: Required<StateOptions>) {
  return {
    nodes: nodes.map(({ name, address, roles }) => ({
      address,
      port: '22',
      internalAddress: address,
      role: [...roles],
      hostnameOverride: name,
      user: USER,
      dockerSocket: '/var/run/docker.sock',
      sshKeyPath,
    })),
    services: services(encrypted),
    network: { plugin: 'none' },
    authentication: { strategy: 'x509' },
    systemImages: {
      etcd: IMAGES.etcd,
      alpine: IMAGES.tools,
      nginxProxy: IMAGES.tools,
      certDownloader: IMAGES.tools,
      kubernetesServicesSidecar: IMAGES.tools,
      coredns: IMAGES.coredns,
      kubernetes: IMAGES.kubernetes,
      podInfraContainer: IMAGES.pause,
    },
    sshKeyPath,
    sshAgentAuth: false,
    authorization: { mode: 'rbac' },
    ignoreDockerVersion: false,
    enableCriDockerd: true,
    kubernetesVersion: RKE_VERSION,
    ingress: {
      provider: 'none',
      httpPort: 80,
      httpsPort: 443,
      networkMode: 'hostPort',
      defaultBackend: false,
      defaultIngressClass: true,
    },
    clusterName: CLUSTER_NAME,
    cloudProvider: {},
    prefixPath: '/',
    winPrefixPath: '/',
    addonJobTimeout: 45,
    bastionHost: {},
    monitoring: { provider: 'none', replicas: 1 },
    restore: {},
    rotateEncryptionKey: false,
    dns: { provider: 'coredns' },
    upgradeStrategy: { maxUnavailableWorker: '10%', maxUnavailableControlplane: '1' },
  };
}

function encryptionConfig(): string {
  const key = { name: `key-${randomBytes(3).toString('hex')}`, secret: randomBytes(32).toString('base64') };
  return stringify({
    apiVersion: 'apiserver.config.k8s.io/v1',
    kind: 'EncryptionConfiguration',
    resources: [{ resources: ['secrets'], providers: [{ aescbc: { keys: [key] } }, { identity: {} }] }],
  });
}

/** The results share no objects, so a test may edit any part. */
export async function rkeState({ nodes, encrypted = true, sshKeyPath = '~/.ssh/id_rsa' }: StateOptions) {
  const options = { nodes, encrypted, sshKeyPath };
  const applied = {
    rkeConfig: rkeConfig(options),
    certificatesBundle: await certificatesBundle(nodes),
    ...(encrypted && { encryptionConfig: encryptionConfig() }),
  };
  return {
    state: { desiredState: structuredClone(applied), currentState: structuredClone(applied) },
    clusterYml: clusterYml(options),
  };
}
