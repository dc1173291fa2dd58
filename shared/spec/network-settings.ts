// Which pod network a cluster has, and the settings of flannel, which is also half of canal.
import type { Spec } from './schema.ts';

export function usesBuiltinNetwork({ network }: Spec): boolean {
  return (network.plugin ?? 'builtin') === 'builtin';
}

/** Whether Keelson runs an enforcer. Other plugins bring their own, or have none. */
export function enforcesPolicy(spec: Spec): boolean {
  return usesBuiltinNetwork(spec) && spec.network.enforce_policy !== false;
}

/** False only where the user installs one afterwards, so that nodes cannot be expected to become Ready. */
export function bringsNetwork({ network }: Spec): boolean {
  return network.plugin !== 'none';
}

export interface FlannelSettings {
  iface?: string;
  type: string;
  /** Undefined for host-gw, which has no tunnel. */
  port?: number;
  vni?: number;
}

const DEFAULT_PORTS: Record<string, number> = { vxlan: 8472, wireguard: 51_820 };

export function flannelSettingsOf({ network }: Spec): FlannelSettings | undefined {
  const { plugin, options } = network;
  if (plugin !== 'flannel' && plugin !== 'canal') return undefined;
  const prefix = plugin === 'canal' ? 'canal_flannel' : 'flannel';
  const type = options[`${prefix}_backend_type`] ?? 'vxlan';
  return {
    iface: network[`${plugin}_network_provider`]?.iface ?? options[`${plugin}_iface`],
    type,
    port: type === 'host-gw' ? undefined : (options[`${prefix}_backend_port`] ?? DEFAULT_PORTS[type]),
    vni: type === 'vxlan' ? (options[`${prefix}_backend_vni`] ?? 1) : undefined,
  };
}

/** On which nodes reach each other, as `8472/udp`. Calico's is BGP; its traffic is IP-in-IP, which has no port. */
export function podNetworkPort(spec: Spec): string | undefined {
  if (usesBuiltinNetwork(spec)) return `${spec.network.options.vxlan_port}/udp`;
  if (spec.network.plugin === 'calico') return '179/tcp';
  const port = flannelSettingsOf(spec)?.port;
  return port === undefined ? undefined : `${port}/udp`;
}
