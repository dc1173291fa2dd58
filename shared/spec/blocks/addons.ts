import { z } from 'zod';
import * as access from '../access-values.ts';
import { structure } from '../kube-yaml.ts';
import { concealable, secret, sparse, sparseMap, unsetIf, verbatim, zeroIsUnset } from '../marks.ts';
import * as value from '../values.ts';

export const DEFAULT_VXLAN = { vxlan_port: 8472, vxlan_id: 1 } as const;

export const blocksShape = z.array(z.looseObject({}));
export const namedShape = z.array(z.looseObject({ name: z.string() }));
const named = (expected: string): z.ZodString =>
  structure(namedShape, `a list of ${expected}, each with a "name"`);

const className = value.domain;
const share = value.line.regex(/^\d{1,5}%?$/, 'Must be a number of pods, or a percentage.');
const count = zeroIsUnset(value.integer(1, 10_000));
const interfaceName = value.line.regex(/^[\w.@-]{1,15}$/, 'Must be the name of a network interface.');
const backend = value.line.regex(/^(vxlan|host-gw|wireguard)$/, 'Must be vxlan, host-gw or wireguard.');
const vni = value.integer(1, 2 ** 24 - 1);

const placement = {
  node_selector: sparseMap(value.labelKey, value.labelValue).optional(),
  tolerations: structure(blocksShape, 'a list of tolerations').optional(),
  update_strategy: sparse({
    strategy: value.oneOf(['RollingUpdate', 'OnDelete', 'Recreate']),
    rolling_update: sparse({ max_unavailable: share, max_surge: share }),
  }),
};
export type Placement = Partial<z.output<z.ZodObject<typeof placement>>>;

export const networkSchema = z.strictObject({
  plugin: value.oneOf(['builtin', 'canal', 'flannel', 'calico', 'aci', 'none']).optional(),
  enforce_policy: value.boolean.optional(),
  probe: value.boolean.optional(),
  mtu: zeroIsUnset(value.integer(576, 9216)).optional(),
  options: z
    .strictObject({
      flannel_iface: interfaceName,
      flannel_backend_type: backend,
      flannel_backend_port: value.port,
      flannel_backend_vni: vni,
      kube_flannel_priority_class_name: className,
      canal_iface: interfaceName,
      canal_flannel_backend_type: backend,
      canal_flannel_backend_port: value.port,
      canal_flannel_backend_vni: vni,
      canal_priority_class_name: className,
      calico_node_priority_class_name: className,
      calico_kube_controllers_priority_class_name: className,
    })
    .partial()
    .extend({
      vxlan_port: value.port.default(DEFAULT_VXLAN.vxlan_port),
      vxlan_id: vni.default(DEFAULT_VXLAN.vxlan_id),
    })
    .prefault({}),
  canal_network_provider: sparse({ iface: interfaceName }),
  flannel_network_provider: sparse({ iface: interfaceName }),
  ...placement,
});

export const dnsSchema = z.strictObject({
  provider: value.oneOf(['coredns', 'none']).default('coredns'),
  upstreamnameservers: z.array(value.nameserver).default(() => []),
  reversecidrs: z.array(value.anyCidr).optional(),
  stubdomains: sparseMap(value.domain, z.array(value.nameserver)).optional(),
  options: sparse({ coredns_priority_class_name: className }),
  linear_autoscaler_params: sparse({
    nodes_per_replica: zeroIsUnset(
      value.line.regex(/^(?!0*\.?0*$)\d+(\.\d+)?$/, 'Must be a number above 0.'),
    ),
    min: count,
    max: count,
    prevent_single_point_failure: value.boolean,
  }),
  nodelocal: sparse({
    ip_address: value.ipv4,
    node_selector: placement.node_selector,
    update_strategy: placement.update_strategy,
    node_local_dns_priority_class_name: className,
  }),
  ...placement,
});

const flags = sparseMap(value.flagName, value.flagValue);

export const ingressSchema = sparse({
  provider: unsetIf('none', value.oneOf(['traefik', 'nginx', 'none'])),
  options: sparseMap(value.line.regex(/^[\w.-]+$/, 'Must be the name of a setting.'), z.string()),
  extra_args: flags,
  extra_envs: secret(named('variables')),
  extra_volumes: named('volumes'),
  extra_volume_mounts: named('mounts'),
  dns_policy: value.oneOf(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default']),
  network_mode: value.oneOf(['hostPort', 'hostNetwork', 'none']),
  http_port: zeroIsUnset(value.port),
  https_port: zeroIsUnset(value.port),
  default_backend: value.boolean,
  default_ingress_class: value.boolean,
  default_http_backend_priority_class_name: className,
  nginx_ingress_controller_priority_class_name: className,
  ...placement,
});

/** The fields of `ingress` that Traefik has no use for. */
export const NGINX_SETTINGS = [
  'options',
  'default_backend',
  'default_http_backend_priority_class_name',
  'nginx_ingress_controller_priority_class_name',
] as const;

/** Traefik will not start with a flag that is under none of its sections, such as one of ingress-nginx's. */
export function isTraefikFlag(name: string): boolean {
  return /^(accesslog|api|certificatesresolvers|core|entrypoints|experimental|global|hostresolver|log|metrics|ocsp|ping|providers|serverstransport|spiffe|tcpserverstransport|tracing)(\.|$)/i.test(
    name,
  );
}

export const DEFAULT_VOLUME_PATH = '/opt/local-path-provisioner';

const storageSchema = sparse({
  provider: unsetIf('none', value.oneOf(['local-path', 'none'])),
  path: value.absolutePath.refine(
    (path) =>
      !/^\/($|((var\/)?run|(etc|opt|var\/lib)\/keelson|var\/lib\/(kubelet|etcd)|var\/log\/(pods|containers|kube-audit))(\/|$))/.test(
        path,
      ),
    'Volumes need a folder of their own, which neither a reboot nor the cleaning of a host empties.',
  ),
  default_class: value.boolean,
});

export const monitoringSchema = sparse({
  provider: unsetIf('none', value.oneOf(['metrics-server', 'none'])),
  options: flags,
  replicas: count,
  metrics_server_priority_class_name: className,
  ...placement,
});

export const addonImageFields = z
  .object({
    flannel: value.image,
    flannel_cni: value.image,
    calico_node: value.image,
    calico_cni: value.image,
    calico_controllers: value.image,
    canal_node: value.image,
    canal_cni: value.image,
    canal_controllers: value.image,
    canal_flannel: value.image,
    nodelocal: value.image,
    metrics_server: value.image,
    ingress: value.image,
    ingress_webhook: value.image,
    ingress_backend: value.image,
    traefik: value.image,
    local_path: value.image,
    local_path_helper: value.image,
  })
  .partial().shape;
export type AddonImage = keyof typeof addonImageFields;

/** The CLI puts a file's text in place of its path. */
export function kindOfInclude(entry: string): 'url' | 'text' | 'path' {
  if (/^[{[]|\n/.test(entry)) return 'text';
  return /^\w+:\/\//.test(entry) ? 'url' : 'path';
}

const include = value.checked(
  z.string().overwrite((text) => (/\S\s*\n\s*\S/.test(text) ? text : text.trim())),
  (entry) => {
    const kind = kindOfInclude(entry);
    if (kind === 'text') return undefined;
    const result =
      kind === 'url' ? access.downloadUrl.safeParse(entry.split('?')[0]) : value.line.safeParse(entry);
    return result.error?.issues[0]?.message;
  },
);

export const userAddonFields = {
  storage: storageSchema,
  addons: secret(z.string()).optional(),
  addons_include: z.array(verbatim(concealable(include))).optional(),
  addon_job_timeout: zeroIsUnset(value.integer(1, 65_535)).optional(),
};
