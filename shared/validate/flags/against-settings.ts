// Flags that would undo what Keelson sets up, or that contradict a field of the spec.

import { STATIC_POD_DIRECTORY } from '../../host/components/component.ts';
import { usesBuiltinNetwork } from '../../spec/network-settings.ts';
import { API_PORT, ETCD_CLIENT_PORT, ETCD_PEER_PORT } from '../../spec/ports.ts';
import type { Role, Spec } from '../../spec/schema.ts';
import { type Complaint, entriesOf, type GivenFlag, REMOVE, switchOf } from './given.ts';

/** `flags` matches `SERVICE.FLAG`. */
type Rule = [flags: RegExp, complaint: Complaint, applies?: (value: string, spec: Spec) => unknown];

const RELIED_ON = 'Keelson sets this flag itself, because its health checks and cleaning depend on it.';
const DECIDED = 'Keelson decides this itself, because its health checks and cleaning depend on it.';
const ANY_ADDRESS = /^(0\.0\.0\.0|::|)$/;

const refuse = (cause: string): Complaint => ({ severity: 'error', cause, ...REMOVE });
const warn = (cause: string, remedy: string): Complaint => ({ severity: 'warning', cause, remedy });
const referTo = (field: string, cause = RELIED_ON): Complaint => ({
  ...refuse(cause),
  remedy: `Use ${field} instead.`,
});
const moveTo = (field: string, cause?: string): Complaint => ({
  ...referTo(field, cause),
  mend: { kind: 'move', field },
});

const isOff = (value: string): boolean => switchOf(value) === false;
const several = (role: Role, { nodes }: Spec): boolean =>
  nodes.filter((node) => node.role.includes(role)).length > 1;

function takesOurPort(value: string): boolean {
  const ports = entriesOf(value).map((entry) => Number(entry.split(':').at(-1)));
  return [API_PORT, ETCD_CLIENT_PORT, ETCD_PEER_PORT].some((port) => ports.includes(port));
}

function namesOneHost(urls: string): boolean {
  return entriesOf(urls).some((url) => /\/\/(?!0\.0\.0\.0:|127\.)[\d.]+:/.test(url));
}

// biome-ignore format: a table reads best with one row a line
const RULES: Rule[] = [
  [/^etcd\.(data-dir|initial-cluster.*)$/, refuse(RELIED_ON)],
  [/^etcd\.(wal-dir|config-file|listen-client-http-urls|discovery(-srv|-token|-endpoints)?)$/, refuse(DECIDED)],
  [/^(etcd\.name|kubelet\.hostname-override)$/, referTo("the node's hostname_override")],
  [/^etcd\.(listen-(client|peer)-urls|advertise-client-urls|initial-advertise-peer-urls)$/, referTo("the node's internal_address")],
  [/^etcd\.force-new-cluster$/, refuse("Each member would drop the others whenever it starts. 'keelson snapshot restore' recovers a lost quorum."), switchOf],
  [/^etcd\.listen-metrics-urls$/, { severity: 'error', cause: 'Every member gets this flag, and only one host has that address.', remedy: 'Use 0.0.0.0 or 127.0.0.1.' }, (value, spec) => namesOneHost(value) && several('etcd', spec)],
  [/^(etcd\.listen-metrics-urls|kubelet\.(healthz-|read-only-)?port|(kube-controller|scheduler)\.secure-port)$/, { severity: 'error', cause: 'The API server or etcd has this port.', remedy: 'Choose another.' }, takesOurPort],

  [/^kube-api\.secure-port$/, refuse(RELIED_ON)],
  [/^kube-api\.encryption-provider-config$/, referTo('services.kube-api.secrets_encryption_config.custom_config')],
  [/^kube-api\.service-cluster-ip-range$/, moveTo('services.kube-api.service_cluster_ip_range')],
  [/^kube-api\.service-node-port-range$/, moveTo('services.kube-api.service_node_port_range', 'Firewalls and NetworkPolicy would go by another range.'), (value, { services }) => value !== services['kube-api'].service_node_port_range],
  [/^kube-api\.bind-address$/, refuse("The API server has to answer both on loopback and on the node's address."), (value) => !ANY_ADDRESS.test(value)],
  [/^kube-api\.admission-control$/, { ...referTo('enable-admission-plugins', 'The API server refuses it beside enable-admission-plugins, which Keelson sets.'), mend: { kind: 'rename', name: 'enable-admission-plugins' } }],
  [/^kube-api\.authorization-config$/, { severity: 'error', cause: 'The API server refuses it beside authorization-mode, which Keelson sets.', remedy: 'Use authorization-mode and the authorization-webhook flags.' }],
  [/^kube-api\.service-account-signing-endpoint$/, refuse('The API server refuses it beside the signing key that Keelson gives it.')],
  [/^kube-api\.authorization-mode$/, warn("Kubelets need Node, and Kubernetes' controllers need RBAC.", 'Put both in the list.'), (value) => !/AlwaysAllow|Node.*RBAC|RBAC.*Node/.test(value)],

  [/^kube-controller\.service-cluster-ip-range$/, moveTo('services.kube-controller.service_cluster_ip_range')],
  [/^kube-controller\.cluster-cidr$/, moveTo('services.kube-controller.cluster_cidr')],
  [/^kube-controller\.allocate-node-cidrs$/, refuse("The pod network needs each node's range."), (value, spec) => isOff(value) && (usesBuiltinNetwork(spec) || /flannel|canal/.test(spec.network.plugin ?? ''))],
  [/^((kube-controller|scheduler)\.secure-port|kubelet\.healthz-port)$/, refuse('Keelson checks its health on this port.'), (value) => value === '0'],
  [/^(kube-controller|scheduler)\.leader-elect$/, warn('Every control plane would act at once.', REMOVE.remedy), (value, spec) => isOff(value) && several('controlplane', spec)],

  [/^(kubelet\.(root-dir|config|kubeconfig|container-runtime-endpoint)|kubeproxy\.config)$/, refuse(DECIDED)],
  [/^kubelet\.pod-manifest-path$/, refuse(`The balancer and kube-vip would not run. They are static pods in ${STATIC_POD_DIRECTORY}, where yours can go too.`), (value, spec) => value.replace(/\/$/, '') !== STATIC_POD_DIRECTORY && (spec.kube_vip || spec.nodes.some(({ role }) => !role.includes('controlplane')))],
  [/^kubelet\.cgroup-driver$/, refuse('It has to match containerd, which uses systemd.'), (value) => value !== 'systemd'],
  [/^kubelet\.register-node$/, refuse('No node would join.'), isOff],
  [/^kubelet\.node-ip$/, referTo("the node's internal_address", 'Every node would claim this address.'), (value, { nodes }) => nodes.length > 1 && !ANY_ADDRESS.test(value)],
  [/^kubelet\.config-dir$/, warn("It replaces the folder that holds a new node's taints, so pods may land there before the taints do.", REMOVE.remedy)],
  [/^kubelet\.cluster-domain$/, warn('DNS and certificates go by another domain.', 'Use services.kubelet.cluster_domain instead.'), (value, { services }) => value.replace(/\.$/, '') !== services.kubelet.cluster_domain],
  [/^kubelet\.cluster-dns$/, warn("Pods would not ask the cluster's DNS.", 'Use services.kubelet.cluster_dns_server, or dns.nodelocal.'), (value, { services, dns }) => dns.provider !== 'none' && !entriesOf(value).some((address) => [services.kubelet.cluster_dns_server, dns.nodelocal?.ip_address].includes(address))],

  [/^kubeproxy\.hostname-override$/, referTo("the node's hostname_override", 'Every node would go by this name.'), (_, { nodes }) => nodes.length > 1],
  [/^kubeproxy\.proxy-mode$/, refuse('The modes are iptables, nftables and ipvs.'), (value) => !/^(iptables|nftables|ipvs|)$/.test(value)],
];

export function againstSettings({ service, name, value }: GivenFlag, spec: Spec): Complaint | undefined {
  const key = `${service}.${name}`;
  return RULES.find(([flags, , applies]) => flags.test(key) && (!applies || applies(value, spec)))?.[1];
}
