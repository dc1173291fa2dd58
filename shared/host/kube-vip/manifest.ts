import type { KubeObject } from '../../base/kube-object.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { isIpv4, isIpv6 } from '../../spec/cidr.ts';
import { imageOf, podNameOf, versionOf } from '../../spec/kube-vip/settings.ts';
import { isFrom, SINCE } from '../../spec/kube-vip/version.ts';
import { API_PORT } from '../../spec/ports.ts';
import type { NodeSpec } from '../../spec/schema.ts';

/** Every version of kube-vip looks here first. */
const MOUNTED_KUBECONFIG = '/etc/kubernetes/admin.conf';
export const OWN_KUBECONFIG = '/etc/keelson/kube-vip/kubeconfig';
/** kube-vip spends up to ten seconds on handing back its Lease before it drops its addresses. */
export const STOP_SECONDS = 20;

type Variables = Record<string, string | number | boolean | undefined>;

export interface Placement {
  /** The node of a Keelson cluster on which it runs. Without one, the Pod suits any node of any cluster. */
  node?: NodeSpec;
  isSelinux?: boolean;
  /** Changes whenever a file that it reads does. It is also how the host's scripts know the process. */
  revision?: string;
}

/** The kubelet would expand `$(NAME)` in a value, and turn `$$` into `$`. */
function literal(text: string): string {
  return text.replace(/\$(?=[$(])/g, '$$$$');
}

function bgpVariables(settings: KubeVipSpec): Variables {
  const { bgp_hold_time: holdTime } = settings;
  return {
    bgp_enable: true,
    bgp_routerid: settings.bgp_router_id,
    bgp_as: settings.bgp_as,
    bgp_peeraddress: settings.bgp_peer_address,
    bgp_peeras: settings.bgp_peer_as,
    bgp_peerpass: settings.bgp_peer_pass,
    bgp_peers: settings.bgp_peers?.join(','),
    bgp_hold_time: holdTime,
    // kube-vip would keep to ten seconds, however short the hold time.
    bgp_keepalive_interval: holdTime && Math.floor(holdTime / 3),
  };
}

function variablesOf(settings: KubeVipSpec, { node, revision }: Placement): Variables {
  const { address, bgp_enable, port = API_PORT } = settings;
  const version = versionOf(settings);
  const prefixName = isFrom(version, SINCE.subnet) ? 'vip_subnet' : 'vip_cidr';
  return {
    address,
    [prefixName]: settings.vip_cidr ?? (isIpv6(address ?? '') ? 128 : 32),
    port,
    // On a real interface, every node that announces the address would also answer ARP for it.
    vip_interface: settings.vip_interface ?? (bgp_enable && 'lo'),
    vip_arp: settings.vip_arp,
    cp_enable: settings.cp_enable,
    cp_namespace: settings.cp_namespace,
    svc_enable: settings.svc_enable,
    svc_election: settings.svc_election,
    vip_ddns: settings.vip_ddns,
    vip_leaderelection: settings.vip_leader_election,
    vip_leaseduration: settings.vip_lease_duration,
    vip_renewdeadline: settings.vip_renew_deadline,
    vip_retryperiod: settings.vip_retry_period,
    ...(bgp_enable && bgpVariables(settings)),
    prometheus_server: settings.prometheus_server,
    // Other installers leave 127.0.0.1 out of the API server's certificate, and rely on the host alias.
    kubernetes_addr: node && isFrom(version, SINCE.kubernetesAddress) && `https://127.0.0.1:${port}`,
    keelson_revision: revision,
  };
}

function environmentOf(settings: KubeVipSpec, placement: Placement): object[] {
  const given = Object.entries(variablesOf(settings, placement)).flatMap(([name, value]) =>
    value ? { name, value: literal(String(value)) } : [],
  );
  if (!isFrom(versionOf(settings), SINCE.nodeName)) return given;
  const source = placement.node
    ? { value: placement.node.hostname_override }
    : { valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } };
  return [...given, { name: 'vip_nodename', ...source }];
}

/** The cluster's settings, with the node's own and with the defaults that Keelson has for its nodes. */
export function settingsOn(node: NodeSpec, settings: KubeVipSpec): KubeVipSpec {
  return {
    bgp_router_id: isIpv4(node.internal_address) ? node.internal_address : undefined,
    // kube-vip's default serves every network that the host is on, without authentication.
    prometheus_server: '127.0.0.1:2112',
    kubeconfig_path: OWN_KUBECONFIG,
    ...settings,
    ...node.kube_vip,
  };
}

/** The static Pod. */
export function kubeVipPod(settings: KubeVipSpec, placement: Placement = {}): KubeObject {
  const container = {
    name: 'kube-vip',
    image: imageOf(settings),
    imagePullPolicy: 'IfNotPresent',
    args: ['manager'],
    env: environmentOf(settings, placement),
    resources: { requests: { cpu: '25m', memory: '32Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      capabilities: { add: ['NET_ADMIN', 'NET_RAW'], drop: ['ALL'] },
      // A confined container may not read from the host's /etc.
      ...(placement.isSelinux && { seLinuxOptions: { type: 'spc_t' } }),
    },
    volumeMounts: [{ name: 'kubeconfig', mountPath: MOUNTED_KUBECONFIG, readOnly: true }],
  };
  const path = settings.kubeconfig_path ?? MOUNTED_KUBECONFIG;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: podNameOf(settings),
    spec: {
      hostNetwork: true,
      hostAliases: [{ ip: '127.0.0.1', hostnames: ['kubernetes'] }],
      priorityClassName: 'system-node-critical',
      priority: 2_000_001_000,
      terminationGracePeriodSeconds: STOP_SECONDS,
      containers: [container],
      volumes: [{ name: 'kubeconfig', hostPath: { path, type: 'File' } }],
    },
  };
}
