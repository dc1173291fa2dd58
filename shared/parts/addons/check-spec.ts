import { nameOf } from '../../base/kube-object.ts';
import { MASK } from '../../spec/access-values.ts';
import {
  type AddonImage,
  DEFAULT_VXLAN,
  isTraefikFlag,
  kindOfInclude,
  NGINX_SETTINGS,
  type Placement,
} from '../../spec/blocks/addons.ts';
import { cidrContains } from '../../spec/cidr.ts';
import { describeDocumentError } from '../../spec/kube-yaml.ts';
import { flannelSettingsOf } from '../../spec/network-settings.ts';
import { error, type Finding, unused, userKeyPath, type WasRejected, warning } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';
import { parseManifest } from '../manifests/parse.ts';

/** Gone before the oldest Kubernetes that Keelson builds. Not exhaustive. */
const REMOVED_API =
  /^(extensions|apps|batch|policy|(apiextensions|rbac\.authorization|admissionregistration|scheduling)\.k8s\.io)\/v1beta\d$/;

function* checkManifest(path: string, text: string): Generator<Finding> {
  try {
    const old = parseManifest(text).find(
      ({ apiVersion, kind }) => REMOVED_API.test(apiVersion) && !kind.includes('AdmissionPolicy'),
    );
    if (old)
      yield warning(
        path,
        `${nameOf(old)} is in ${old.apiVersion}, which Kubernetes has removed. It will be refused.`,
      );
  } catch (cause) {
    yield error(path, describeDocumentError(cause));
  }
}

function* checkManifests({ addons, addons_include = [] }: Spec): Generator<Finding> {
  if (addons && addons !== MASK) yield* checkManifest('addons', addons);
  for (const [index, entry] of addons_include.entries())
    if (kindOfInclude(entry) === 'text') yield* checkManifest(`addons_include[${index}]`, entry);
}

/** The plugins that each setting under `network` is for. */
const NETWORK_SETTINGS: [setting: RegExp, plugins: string[]][] = [
  [/^(options\.vxlan_|enforce_policy$)/, ['builtin']],
  [/^(options\.)?(kube_)?flannel_/, ['flannel']],
  [/^(options\.)?canal_/, ['canal']],
  [/^(options\.calico_kube_controllers|tolerations)/, ['calico', 'canal']],
  [/^options\.calico_/, ['calico']],
  [/^(node_selector|update_strategy)$/, ['flannel', 'canal', 'calico']],
  [/^mtu$/, ['builtin', 'flannel', 'canal', 'calico']],
];

function* checkNetwork(spec: Spec): Generator<Finding> {
  const { plugin = 'builtin', options, ...settings } = spec.network;
  const defaults: unknown[] = ['vxlan', ...Object.values(DEFAULT_VXLAN)];
  const chosen = Object.entries(options).filter(([, value]) => !defaults.includes(value));
  for (const name of [...Object.keys(settings), ...chosen.map(([option]) => `options.${option}`)]) {
    const plugins = NETWORK_SETTINGS.find(([setting]) => setting.test(name))?.[1];
    if (!plugins?.includes(plugin)) yield unused(`network.${name}`, `network.plugin is "${plugin}"`);
  }
  const backend = flannelSettingsOf(spec)?.type ?? 'vxlan';
  if (plugin === 'flannel' && backend !== 'vxlan' && settings.mtu)
    yield unused('network.mtu', `the backend is ${backend}`);
  for (const [name] of chosen) {
    if (
      (name.endsWith('_vni') && backend !== 'vxlan') ||
      (name.endsWith('backend_port') && backend === 'host-gw')
    )
      yield unused(`network.options.${name}`, `the backend is ${backend}`);
  }
  if (plugin === 'aci' && !spec.addons && !spec.addons_include)
    yield error(
      'network.plugin',
      "ACI comes from the manifest that Cisco's acc-provision writes. Add it to addons_include.",
    );
}

function* checkDns({ dns, services }: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { provider, nodelocal, upstreamnameservers, ...settings } = dns;
  const names = [
    ...Object.keys(settings),
    ...(upstreamnameservers.length > 0 ? ['upstreamnameservers'] : []),
  ];
  if (provider === 'none') for (const name of names) yield unused(`dns.${name}`, 'dns.provider is "none"');
  const path = 'dns.nodelocal.ip_address';
  const address = nodelocal?.ip_address;
  if (nodelocal && !address && !wasRejected(path)) yield unused('dns.nodelocal', 'it has no ip_address');
  const { cluster_cidr, service_cluster_ip_range } = services['kube-controller'];
  if (address && [cluster_cidr, service_cluster_ip_range].some((range) => cidrContains(range, address)))
    yield error(
      path,
      "It is inside one of the cluster's ranges. Use a link-local address, such as 169.254.20.10.",
    );
}

function* checkProviders({ ingress = {}, monitoring = {}, storage = {} }: Spec): Generator<Finding> {
  for (const [block, { provider, ...settings }, names] of [
    ['ingress', ingress, '"traefik" or "nginx"'],
    ['monitoring', monitoring, '"metrics-server"'],
    ['storage', storage, '"local-path"'],
  ] as const) {
    if ((provider ?? 'none') !== 'none') continue;
    const given = Object.entries(settings).filter(([, value]) => value !== false);
    for (const [field] of given) yield unused(`${block}.${field}`, `${block}.provider is not ${names}`);
  }
}

function* checkIngress({ ingress = {} }: Spec): Generator<Finding> {
  if (ingress.provider === 'nginx') {
    yield warning(
      'ingress.provider',
      'ingress-nginx is retired, and has had no security fixes since March 2026. Move to another controller, such as "traefik".',
    );
  } else if (ingress.provider === 'traefik') {
    for (const field of NGINX_SETTINGS)
      if (ingress[field]) yield unused(`ingress.${field}`, 'it is for ingress-nginx');
    for (const flag of Object.keys(ingress.extra_args ?? {}))
      if (!isTraefikFlag(flag))
        yield unused(userKeyPath('ingress.extra_args', flag), 'Traefik has no such flag');
  } else return;
  const { network_mode, http_port = 80, https_port = 443 } = ingress;
  if (network_mode === 'none' && (http_port !== 80 || https_port !== 443))
    yield unused(`ingress.${http_port === 80 ? 'https_port' : 'http_port'}`, 'network_mode is "none"');
  else if (http_port === https_port) yield error('ingress.https_port', 'It must differ from http_port.');
}

function* checkStrategies(spec: Spec): Generator<Finding> {
  const blocks: [path: string, placement: Placement | undefined, refused: string][] = [
    ['network', spec.network, 'Recreate'],
    ['ingress', spec.ingress, 'Recreate'],
    ['dns.nodelocal', spec.dns.nodelocal, 'Recreate'],
    ['dns', spec.dns, 'OnDelete'],
    ['monitoring', spec.monitoring, 'OnDelete'],
  ];
  for (const [path, placement, refused] of blocks) {
    const { strategy = 'RollingUpdate', rolling_update } = placement?.update_strategy ?? {};
    if (strategy === refused)
      yield error(
        `${path}.update_strategy.strategy`,
        `A ${refused === 'OnDelete' ? 'Deployment' : 'DaemonSet'} has no ${refused}.`,
      );
    else if (strategy !== 'RollingUpdate' && rolling_update)
      yield unused(`${path}.update_strategy.rolling_update`, `the strategy is ${strategy}`);
  }
}

function isImageUsed({ network, dns, ingress, monitoring, storage }: Spec, field: string): boolean {
  const used: Partial<Record<AddonImage | 'coredns', boolean>> = {
    coredns: dns.provider === 'coredns',
    nodelocal: dns.nodelocal?.ip_address !== undefined,
    metrics_server: monitoring?.provider === 'metrics-server',
    ingress: ingress?.provider === 'nginx',
    ingress_webhook: ingress?.provider === 'nginx',
    ingress_backend: ingress?.provider === 'nginx' && ingress.default_backend === true,
    traefik: ingress?.provider === 'traefik',
    local_path: storage?.provider === 'local-path',
    local_path_helper: storage?.provider === 'local-path',
  };
  const plugin = /^(flannel|canal|calico)/.exec(field)?.[0];
  return plugin ? plugin === network.plugin : (new Map(Object.entries(used)).get(field) ?? true);
}

function* checkImages(spec: Spec): Generator<Finding> {
  for (const [field, image] of Object.entries(spec.system_images)) {
    const path = `system_images.${field}`;
    if (!isImageUsed(spec, field)) yield unused(path, 'the spec does not install that add-on');
    // Rancher is the upstream of the local-path provisioner.
    else if (!/^(pod_infra_container|local_path)/.test(field) && /(^|\/)rancher\//.test(image))
      yield warning(
        path,
        "This is RKE's image, which may not suit the version that Keelson sets up. Remove it to use upstream's.",
      );
  }
}

export function* checkAddons(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  if (!wasRejected('network.plugin')) yield* checkNetwork(spec);
  yield* checkDns(spec, wasRejected);
  yield* checkProviders(spec);
  yield* checkIngress(spec);
  yield* checkStrategies(spec);
  yield* checkImages(spec);
  yield* checkManifests(spec);
}
