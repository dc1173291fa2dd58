// Reads cluster.rkestate, and turns away the clusters that need another route.

import { posix } from 'node:path';
import { z } from 'zod';
import { type Fault, PermanentError } from '../../base/errors.ts';
import { isJsonTooDeep, NESTED_TOO_DEEPLY } from '../../base/nesting.ts';
import { roleSchema } from '../../contract/plan.ts';
import { type Inheritance, inheritanceSchema } from '../../contract/takeover.ts';

const text = z.string().nullish();
const flags = z.record(z.string(), z.string()).nullish();

const configSchema = z.object({
  kubernetesVersion: text,
  prefixPath: text,
  nodes: z.array(
    z.object({
      address: z.string(),
      internalAddress: text,
      hostnameOverride: text,
      nodeName: text,
      role: z.array(roleSchema),
      dockerSocket: text,
    }),
  ),
  systemImages: z.object({ kubernetes: text, etcd: text }).prefault({}),
  cloudProvider: z.object({ name: text }).prefault({}),
  network: z.object({ plugin: text }).prefault({}),
  dns: z.object({ nodelocal: z.object({ ipAddress: text }).nullish() }).nullish(),
  services: z.object({
    etcd: z.object({ externalUrls: z.array(z.string()).nullish(), path: text }).prefault({}),
    kubeApi: z.object({
      serviceClusterIpRange: text,
      serviceNodePortRange: text,
      extraArgs: flags,
      secretsEncryptionConfig: z.object({ customConfig: z.unknown().optional() }).nullish(),
    }),
    kubeController: z.object({ clusterCidr: text, extraArgs: flags }),
    kubelet: z.object({ clusterDomain: text, clusterDnsServer: text }),
  }),
});
type Config = z.infer<typeof configSchema>;

const bundleSchema = z.record(z.string(), z.object({ certificatePEM: text, keyPEM: text }));
const halfSchema = z.object({
  rkeConfig: configSchema,
  certificatesBundle: bundleSchema,
  encryptionConfig: text,
});
const outlineSchema = z.object({
  currentState: z.looseObject({}).nullish(),
  desiredState: z.looseObject({}).nullish(),
});

export interface RkeState {
  inheritance: Inheritance;
  /** The address of the node-local DNS cache, which RKE's kubelets give to pods. */
  dnsCache?: string;
}

function unusable(cause: string): PermanentError {
  return new PermanentError({
    cause,
    remedy:
      "Give the cluster.rkestate that 'rke up' last wrote. 'rke util get-state-file' fetches it from the cluster.",
  });
}

function parsed<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const [issue] = error.issues;
  throw unusable(`This is not a whole state file of RKE (${issue?.path.join('.')}: ${issue?.message}).`);
}

/** The parser's own message would quote the file, which is full of keys. */
function jsonOf(source: string): unknown {
  if (isJsonTooDeep(source)) throw unusable(`The state file is ${NESTED_TOO_DEEPLY}.`);
  try {
    return JSON.parse(source);
  } catch {
    throw unusable('The state file is not JSON, or is cut short.');
  }
}

function versionIn(tagged: string | null | undefined): string | undefined {
  return /(?:^|:)v?(\d+\.\d+\.\d+)[^:/]*$/.exec(tagged ?? '')?.[1];
}

export const RANCHER_MANAGED: Fault = {
  cause: 'Rancher provisions this cluster, and would put its own containers back.',
  remedy: "Build a new cluster with 'keelson up', import that into Rancher, and move the workloads.",
};

function* obstaclesIn({ nodes, cloudProvider, network }: Config): Generator<Fault> {
  if (nodes.some(({ nodeName }) => /^c-\w+:m-\w+$/.test(nodeName ?? ''))) yield RANCHER_MANAGED;
  if (/^(aws|azure|openstack|vsphere|gce)$/i.test(cloudProvider.name ?? '')) {
    yield {
      cause: `It uses the cloud provider "${cloudProvider.name}" that was built into Kubernetes.`,
      remedy: "Move to that cloud's controller manager and CSI driver with RKE first.",
    };
  }
  if (network.plugin === 'weave') {
    yield {
      cause: 'Its network is Weave, which RKE dropped with Kubernetes 1.30.',
      remedy: "Build a new cluster with 'keelson up', and move the workloads.",
    };
  }
}

/** A flag wins over its field, as it did under RKE. */
function settingsOf({ services: { etcd, kubeApi, kubeController, kubelet }, prefixPath }: Config): object {
  const prefix = posix.resolve('/', prefixPath ?? '');
  const settings = {
    'services.kube-controller.cluster_cidr':
      kubeController.extraArgs?.['cluster-cidr'] ?? kubeController.clusterCidr,
    'services.kube-api.service_cluster_ip_range':
      kubeApi.extraArgs?.['service-cluster-ip-range'] ?? kubeApi.serviceClusterIpRange,
    'services.kube-api.service_node_port_range':
      kubeApi.extraArgs?.['service-node-port-range'] ?? kubeApi.serviceNodePortRange,
    'services.kube-api.extra_args.etcd-prefix': kubeApi.extraArgs?.['etcd-prefix'],
    'services.kubelet.cluster_domain': kubelet.clusterDomain,
    'services.kubelet.cluster_dns_server': kubelet.clusterDnsServer,
    'services.etcd.path': etcd.externalUrls?.length ? etcd.path : undefined,
    prefix_path: prefix === '/' ? undefined : prefix,
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value));
}

export function readRkeState(source: string): RkeState {
  const { currentState, desiredState } = parsed(outlineSchema, jsonOf(source));
  // The state inside a snapshot may have only the desired half.
  const half = currentState?.certificatesBundle ? currentState : desiredState;
  const { rkeConfig: config, certificatesBundle: bundle, encryptionConfig } = parsed(halfSchema, half ?? {});
  const obstacles = [...obstaclesIn(config)];
  if (obstacles.length > 0) throw new PermanentError(obstacles);

  const pairOf = (name: string): { certificate?: string; key?: string } => ({
    certificate: bundle[name]?.certificatePEM || undefined,
    key: bundle[name]?.keyPEM || undefined,
  });
  const { extraArgs, secretsEncryptionConfig } = config.services.kubeApi;
  const inheritance = parsed(inheritanceSchema, {
    kubernetesVersion: versionIn(config.systemImages.kubernetes) ?? versionIn(config.kubernetesVersion),
    etcdVersion: versionIn(config.systemImages.etcd),
    authority: pairOf('kube-ca'),
    frontProxyAuthority: pairOf('kube-apiserver-requestheader-ca'),
    serviceAccountKey: pairOf('kube-service-account-token').key ?? pairOf('kube-apiserver').key,
    issuer: extraArgs?.['service-account-issuer'] ?? 'rke',
    audiences: extraArgs?.['api-audiences'] ?? 'unknown',
    encryption: encryptionConfig || undefined,
    hasCustomEncryption: Boolean(secretsEncryptionConfig?.customConfig),
    settings: settingsOf(config),
    nodes: config.nodes.map((node) => ({
      name: (node.hostnameOverride || node.address).toLowerCase(),
      internalAddress: node.internalAddress || node.address,
      roles: node.role,
      dockerSocket: node.dockerSocket || '/var/run/docker.sock',
    })),
  });
  return { inheritance, dnsCache: config.dns?.nodelocal?.ipAddress || undefined };
}
