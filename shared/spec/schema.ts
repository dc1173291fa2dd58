import { z } from 'zod';
import { secondsOfGoDuration } from '../base/duration.ts';
import { ROTATED_SERVICES } from '../contract/rotation-names.ts';
import { siteNameSchema } from '../contract/sites.ts';
import * as access from './access-values.ts';
import {
  addonImageFields,
  dnsSchema,
  ingressSchema,
  monitoringSchema,
  networkSchema,
  userAddonFields,
} from './blocks/addons.ts';
import { agentSchema, connectionSchema, labelsSchema } from './blocks/agent.ts';
import {
  apiServerFields,
  authenticationFields,
  authorizationSchema,
  externalEtcdFields,
} from './blocks/api-server.ts';
import { backupFields } from './blocks/backup.ts';
import { certificatesSchema } from './blocks/certificates.ts';
import { cloudProviderSchema } from './blocks/cloud.ts';
import { fleetSchema } from './blocks/fleet.ts';
import { fluxFields } from './blocks/flux.ts';
import { kubeVipSchema, nodeKubeVipSchema } from './blocks/kube-vip.ts';
import { reconcileSchema } from './blocks/reconcile.ts';
import { hostSshClientSchema, sshClientSchema } from './blocks/ssh-client.ts';
import { upkeepFields } from './blocks/upkeep.ts';
import { nthAddress } from './cidr.ts';
import { MAX_NODES } from './limits.ts';
import {
  concealable,
  referable,
  secret,
  sparse,
  sparseMap,
  unsetIf,
  verbatim,
  zeroIsUnset,
} from './marks.ts';
import * as value from './values.ts';

export const ROLES = ['etcd', 'controlplane', 'worker'] as const;
export type Role = (typeof ROLES)[number];

const DEFAULT_SERVICE_RANGE = '10.43.0.0/16';

export const clusterNameSchema = value.clusterName;

const off = value.boolean.default(false);
const list = <T extends z.ZodType>(item: T) => z.array(item).default(() => []);
const map = (key: z.ZodString, item: z.ZodString) => z.record(key, item).default(() => ({}));

const accountId = zeroIsUnset(value.integer(1, 2 ** 31 - 1)).optional();

const sshKey = {
  ssh_key: secret(access.privateKey).optional(),
  ssh_key_path: access.filePath.optional(),
  ssh_key_passphrase: secret(value.password).optional(),
  ssh_cert: referable(access.sshCertificate).optional(),
  ssh_cert_path: access.filePath.optional(),
  ssh_agent_auth: value.boolean.optional(),
  ssh_agent_key: access.fingerprint.optional(),
};

const sshHost = {
  address: value.host,
  // The user's SSH configuration may give these two.
  port: value.port.optional(),
  user: value.userName.optional(),
  ...sshKey,
  host_key: access.hostKey.optional(),
  ssh_client: hostSshClientSchema,
};

const taint = z.strictObject({
  key: value.labelKey,
  value: value.labelValue.default(''),
  effect: value.oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).default('NoSchedule'),
});

const flagValue = concealable(value.flagValue);
const environmentEntry = concealable(value.environmentEntry);

const service = z.strictObject({
  extra_args: map(value.flagName, flagValue),
  extra_args_array: sparseMap(value.flagName, z.array(verbatim(flagValue))).optional(),
  extra_env: list(environmentEntry),
});

const nodeSettings = {
  labels: map(value.labelKey, value.labelValue),
  taints: list(taint),
  kubelet: sparse({
    extra_args: sparseMap(value.flagName, flagValue),
    extra_args_array: service.shape.extra_args_array.unwrap(),
    extra_env: z.array(environmentEntry),
  }),
};

export const nodeSchema = z.strictObject({
  ...sshHost,
  role: z.array(value.oneOf(ROLES)).min(1),
  internal_address: value.internalHost.optional(),
  hostname_override: value.nodeName.optional(),
  groups: z.array(value.line).optional(),
  ...nodeSettings,
  kube_vip: nodeKubeVipSchema.optional(),
});

const nodeGroup = z.strictObject({ port: sshHost.port, user: sshHost.user, ...sshKey, ...nodeSettings });

// The API server refuses a range larger than /12, and the DNS address needs a tenth address.
const serviceRange = value.cidr([12, 28], [108, 124]).optional();

export const DEFAULT_DRAIN_SECONDS = 120;

/** Terraform writes 0 for a number that was left out. */
const drainOptions = z.strictObject({
  timeout: value.integer(0, 10_800).default(DEFAULT_DRAIN_SECONDS),
  grace_period: value.integer(-10_800, 10_800).default(-1),
  force: off,
  delete_local_data: off,
  ignore_daemonsets: value.boolean.default(true),
});
export type DrainOptions = z.output<typeof drainOptions>;

const services = z.strictObject({
  etcd: service
    .extend({ ...backupFields, ...externalEtcdFields, uid: accountId, gid: accountId })
    .prefault({}),
  'kube-api': service
    .extend({
      service_cluster_ip_range: serviceRange,
      service_node_port_range: value.portRange.default('30000-32767'),
      always_pull_images: off,
      ...apiServerFields,
    })
    .prefault({}),
  'kube-controller': service
    .extend({
      cluster_cidr: value.cidr([8, 28], [32, 124]).default('10.42.0.0/16'),
      service_cluster_ip_range: serviceRange,
    })
    .prefault({}),
  scheduler: service.prefault({}),
  kubelet: service
    .extend({
      cluster_domain: value.domain.default('cluster.local'),
      cluster_dns_server: value.ipv4.optional(),
      fail_swap_on: off,
      infra_container_image: value.image.optional(),
    })
    .prefault({}),
  kubeproxy: service.prefault({}),
  containerd: z.strictObject({ extra_env: list(environmentEntry), restrict_oom_score_adj: off }).prefault({}),
});

const registry = z.strictObject({
  url: access.registryUrl,
  user: value.line.optional(),
  password: secret(z.string()).optional(),
  is_default: off,
});

const artifacts = z.strictObject({
  mirror: access.downloadUrl.optional(),
  versions: z
    .strictObject({
      etcd: value.componentVersion.optional(),
      containerd: value.componentVersion.optional(),
      runc: value.componentVersion.optional(),
      cni_plugins: value.componentVersion.optional(),
      kube_router: value.componentVersion.optional(),
    })
    .prefault({}),
  sha256: map(access.downloadUrl, value.digest),
});

const timeout = value.line.refine(
  (text) => secondsOfGoDuration(text) >= 1 && secondsOfGoDuration(text) <= 24 * 60 * 60,
  'Must be a duration from 1s to 24h, such as 30m.',
);

/** Each field on its own, before the defaults that depend on other fields. */
export const fieldsSchema = z.strictObject({
  extends: z.array(verbatim(access.filePath)).optional(),
  cluster_name: clusterNameSchema.optional(),
  labels: labelsSchema.optional(),
  kubernetes_version: value.kubernetesVersion.optional(),
  ...sshKey,
  ssh_config_path: access.filePath.optional(),
  ssh_client: sshClientSchema,
  nodes: z
    .array(nodeSchema)
    .max(MAX_NODES)
    .default(() => []),
  node_groups: sparseMap(value.line, nodeGroup).optional(),
  connection: connectionSchema.optional(),
  bastion_host: z.strictObject(sshHost).optional(),
  site: value.line.toLowerCase().pipe(siteNameSchema).optional(),
  disable_port_check: off,
  install_packages: value.boolean.optional(),
  authentication: z.strictObject({ sans: list(value.subjectName), ...authenticationFields }).prefault({}),
  authorization: authorizationSchema,
  network: networkSchema.prefault({}),
  dns: dnsSchema.prefault({}),
  ingress: ingressSchema,
  monitoring: monitoringSchema,
  cloud_provider: cloudProviderSchema,
  ...userAddonFields,
  prefix_path: unsetIf('/', value.absolutePath).optional(),
  services: services.prefault({}),
  private_registries: list(registry),
  system_images: z
    .strictObject({
      pod_infra_container: value.image.optional(),
      coredns: value.image.optional(),
      haproxy: value.image.optional(),
      ...addonImageFields,
    })
    .prefault({}),
  artifacts: artifacts.prefault({}),
  proxy: z
    .strictObject({
      http_proxy: secret(access.proxyUrl).optional(),
      https_proxy: secret(access.proxyUrl).optional(),
      no_proxy: list(access.noProxyEntry),
    })
    .prefault({}),
  trusted_ca: referable(access.certificates).optional(),
  agent: agentSchema.optional(),
  kube_vip: kubeVipSchema.optional(),
  ...fluxFields,
  fleet: fleetSchema.optional(),
  reconcile: reconcileSchema.prefault({}),
  certificates: certificatesSchema.prefault({}),
  dind: unsetIf(false, value.boolean).optional(),
  custom_certs: unsetIf(false, value.boolean).optional(),
  cert_dir: access.filePath.optional(),
  rotate_certificates: z
    .strictObject({ cacertificates: off, services: list(value.oneOf(ROTATED_SERVICES)) })
    .optional(),
  rotate_encryption_key: unsetIf(false, value.boolean).optional(),
  restore: sparse({ restore: unsetIf(false, value.boolean), snapshot_name: value.line }),
  update_only: off,
  inline_fields: z.array(value.line).optional(),
  secret_fields: z.array(value.line).optional(),
  timeouts: z
    .strictObject({ create: timeout.optional(), update: timeout.optional(), delete: timeout.optional() })
    .optional(),
  upgrade_strategy: z
    .strictObject({
      max_unavailable_worker: value.budget.default('10%'),
      max_unavailable_controlplane: value.budget.default('1'),
      drain: value.boolean.optional(),
      node_drain_input: drainOptions.prefault({}),
      ...upkeepFields,
    })
    .prefault({}),
});

export type SpecFields = z.output<typeof fieldsSchema>;

export const NO_CLUSTER = '"nodes" is required, or "connection" for a cluster that exists already.';

export function namesCluster({ nodes, connection, agent }: SpecFields): boolean {
  return nodes.length > 0 || connection !== undefined || agent?.externally_managed === true;
}

/** A missing user is reported by `checkNodes`. */
function completeHost<Host extends { port?: number; user?: string }>(host: Host) {
  return { ...host, port: host.port ?? 22, user: host.user ?? '' };
}

function completeNode(fields: SpecFields['nodes'][number]) {
  return {
    ...completeHost(fields),
    role: ROLES.filter((role) => fields.role.includes(role)),
    internal_address: fields.internal_address ?? fields.address,
    hostname_override: fields.hostname_override ?? fields.address.toLowerCase().replace(/\.$/, ''),
  };
}

/** Fills in the defaults that depend on other fields. Its inferred result is the `Spec` type. */
export function completeSpec(fields: SpecFields) {
  const { 'kube-api': api, 'kube-controller': controller } = fields.services;
  const { infra_container_image: pause, ...kubelet } = fields.services.kubelet;
  const range = api.service_cluster_ip_range ?? controller.service_cluster_ip_range ?? DEFAULT_SERVICE_RANGE;
  const images: SpecFields['system_images'] = {
    ...(pause && { pod_infra_container: pause }),
    ...fields.system_images,
  };
  const { bastion_host, ...others } = fields;
  return {
    ...others,
    ...(bastion_host && { bastion_host: completeHost(bastion_host) }),
    // To link a cluster is to give it an agent.
    ...(fields.connection && { agent: fields.agent ?? agentSchema.parse({}) }),
    nodes: fields.nodes.map(completeNode),
    services: {
      ...fields.services,
      'kube-api': { ...api, service_cluster_ip_range: range },
      'kube-controller': { ...controller, service_cluster_ip_range: range },
      kubelet: { ...kubelet, cluster_dns_server: kubelet.cluster_dns_server ?? nthAddress(range, 10) },
    },
    system_images: images,
  };
}

/** A spec in cluster.yml spelling. Files go through `parseSpec`, which adds spellings, cross-checks and lines. */
export const specSchema = fieldsSchema
  .refine(namesCluster, { path: ['nodes'], error: NO_CLUSTER })
  .transform(completeSpec);

export type Spec = z.output<typeof specSchema>;
export type NodeSpec = Spec['nodes'][number];
export type BastionSpec = NonNullable<Spec['bastion_host']>;

/** Whether the cluster was built by something else, so that Keelson has no hosts and no keys for it. */
export function isLinked(spec: Spec): boolean {
  return spec.nodes.length === 0;
}

/** The kubelet's settings on one node. Its own come last, and so win. */
export function kubeletOf({ services }: Spec, { kubelet: own = {} }: NodeSpec): Spec['services']['kubelet'] {
  const { kubelet: shared } = services;
  return {
    ...shared,
    extra_args: { ...shared.extra_args, ...own.extra_args },
    extra_args_array: { ...shared.extra_args_array, ...own.extra_args_array },
    extra_env: [...shared.extra_env, ...(own.extra_env ?? [])],
  };
}

export function hasExternalEtcd({ services }: Spec): boolean {
  return services.etcd.external_urls !== undefined;
}

export function labelsOf({ agent, labels }: Pick<Spec, 'agent' | 'labels'>): Record<string, string> {
  return { ...Object.fromEntries(agent?.labels.map(({ label, value }) => [label, value]) ?? []), ...labels };
}

/** In seconds. */
export function timeoutOf({ timeouts }: Spec, kind: 'create' | 'update' | 'delete'): number | undefined {
  return timeouts?.[kind] === undefined ? undefined : secondsOfGoDuration(timeouts[kind]);
}
