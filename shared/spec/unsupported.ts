// The fields that Keelson recognises but does not act on. To implement one, add it to the schema and delete its row.
import { type Item, isBlank } from './document.ts';
import type { Severity } from './problem.ts';

export interface Unsupported {
  /** Without list indices. `{a,b}` stands for each of the two. */
  fields: string;
  /** An error where going on without the field would build a materially different cluster. */
  severity: Severity;
  advice: string;
  /** Values that ask for what Keelson does anyway. By default false and 0, which RKE writes for "unset". */
  harmless?: RegExp;
  /** For a field that is in the schema: the values of it that this row is about. */
  only?: RegExp;
}

const FALSE = /^(false|no|off|0)$/i;
const TRUE = /^(true|yes|on)$/i;
const SERVICE = 'services.{etcd,kube-api,kube-controller,scheduler,kubelet,kubeproxy}';
const BINARIES = 'Services run as binaries, chosen by kubernetes_version and artifacts.versions.';
const NO_DOCKER = 'Nodes run containerd, without Docker.';

type Options = Pick<Unsupported, 'harmless' | 'only'>;
const row =
  (severity: Severity) =>
  (fields: string, advice: string, options?: Options): Unsupported => ({
    fields,
    severity,
    advice,
    ...options,
  });
const refuse = row('error');
const warn = row('warning');

// biome-ignore format: a table reads best with one row a line
const ROWS: Unsupported[] = [
  refuse('network.plugin', 'Weave Net has ended. Use "canal".', { only: /^weave$/i }),
  warn('network.weave_network_provider', 'Weave Net has ended.'),
  warn('network.aci_network_provider', "Give these values to Cisco's acc-provision, and its manifest to addons_include."),
  warn('network.{calico_network_provider,options.calico_cloud_provider}', 'Calico needs no setting for a cloud.', { harmless: /^none$/ }),
  warn('network.options.{calico,canal}_flex_volume_plugin_dir', 'Calico no longer has a FlexVolume driver.'),
  refuse('dns.provider', 'Use "coredns", which replaced it.', { only: /^kube-?dns$/i }),
  warn('dns.options.{coredns_autoscaler,kube_dns,kube_dns_autoscaler}_priority_class_name', 'There is no such pod.'),
  warn('dns.linear_autoscaler_params.cores_per_replica', "Replicas follow the spec's nodes. Use nodes_per_replica."),
  warn('ingress.provider', 'Only "traefik" and "nginx" are installed. Put any other controller in addons_include.', { only: /^(?!traefik$|nginx$|none$).+/is }),
  warn('monitoring.provider', 'Only "metrics-server" is installed.', { only: /^(?!metrics[-_ ]?server$|none$).+/is }),
  warn('cloud_provider.useInstanceMetadataHostname', 'Set hostname_override to the name that the cloud knows the node by.'),

  warn('bastion_host.ignore_proxy_env_vars', 'SSH never goes through an HTTP proxy.', { harmless: /^/ }),
  warn('nodes.node_name', 'It was for Rancher. A node is named by hostname_override.'),
  warn('nodes.docker_socket', NO_DOCKER, { harmless: /^\/var\/run\/docker\.sock$/ }),
  warn('ignore_docker_version', NO_DOCKER, { harmless: /^/ }),
  warn('{enable_cri_dockerd,cri_dockerd_stream_server_{address,port},dind_dns_server,dind_storage_driver}', NO_DOCKER),
  warn(`{win_prefix_path,${SERVICE}.win_extra_{args,args_array,binds,env}}`, 'Nodes run Linux.'),
  warn('{authentication,authorization}.options', 'RKE ignored it too. Use services.kube-api.extra_args.'),
  refuse('private_registries.ecr_credential_plugin', "Kubernetes 1.27 removed the kubelet's own ECR login. Install ecr-credential-provider and set the kubelet's image-credential-provider flags, or give a user and password."),

  warn(`${SERVICE}.image`, BINARIES),
  warn(`${SERVICE}.extra_binds`, "Services run on the host and see its files at the host's own paths."),
  refuse('services.kube-api.pod_security_policy', 'Kubernetes 1.25 removed PodSecurityPolicy. Use pod_security_configuration.'),
  warn('services.kube-api.secrets_encryption_config.enabled', 'Secrets are always encrypted.', { harmless: TRUE }),
  warn('services.kubelet.generate_serving_certificate', 'Every kubelet gets a serving certificate.', { harmless: /^/ }),

  warn('system_images.{etcd,kubernetes}', BINARIES),
  warn('system_images.{alpine,nginx_proxy,cert_downloader,kubernetes_services_sidecar,kubedns,kubedns_sidecar,kubedns_autoscaler,dnsmasq,coredns_autoscaler,calico_{ctl,flexvol},canal_flexvol,weave_{node,cni},windows_pod_infra_container,aci_{cni_deploy,host,opflex,mcast,ovs,controller,gbp_server,opflex_server}_container}', 'Keelson does not run this image.'),

  warn('cluster_id', 'It belongs to the Terraform and Pulumi providers.'),
  warn('delay_on_creation', 'A run waits for new hosts by trying them again.'),
];

function expand(pattern: string): string[] {
  const group = /\{([^{}]*)\}/.exec(pattern);
  if (!group) return [pattern];
  const choices = (group[1] ?? '').split(',');
  return [...new Set(choices.flatMap((choice) => expand(pattern.replace(group[0], choice))))];
}

export const UNSUPPORTED: ReadonlyMap<string, Unsupported> = new Map(
  ROWS.flatMap((entry) => expand(entry.fields).map((field) => [field, entry] as const)),
);

function asksNothing(item: Item, harmless: RegExp): boolean {
  if (item.kind === 'text') return isBlank(item) || harmless.test(item.text.trim());
  if (item.kind === 'list') return item.items.every((child) => asksNothing(child, harmless));
  const enabled = item.entries.find((entry) => entry.key === 'enabled')?.item;
  if (enabled?.kind === 'text' && FALSE.test(enabled.text)) return true;
  return item.entries.every((entry) => asksNothing(entry.item, harmless));
}

/** What to tell the user about this value, or nothing if it asks for what happens anyway. */
export function unsupportedMessage(entry: Unsupported, item: Item): string | undefined {
  const applies = entry.only
    ? item.kind === 'text' && entry.only.test(item.text.trim())
    : !asksNothing(item, entry.harmless ?? FALSE);
  if (!applies) return undefined;
  return `${entry.severity === 'error' ? 'Not supported.' : 'Has no effect.'} ${entry.advice}`;
}

export function isUnset(item: Item): boolean {
  return asksNothing(item, FALSE);
}
