import { renderManifest } from '../../../../shared/operations/render-kube-vip.ts';
import { ALL_ROLES, nodeAt } from '../../../support/fixtures.ts';

export const VIP = '192.0.2.100';
export const ARP = { address: VIP, vip_arp: true, cp_enable: true };
export const BGP = { address: VIP, bgp_enable: true, cp_enable: true, bgp_peers: ['192.0.2.254:65001'] };
export const NODES = [
  nodeAt(1, ALL_ROLES),
  nodeAt(2, ALL_ROLES),
  nodeAt(3, ALL_ROLES),
  nodeAt(4, ['worker']),
];

/** One on each side of the release that renamed `vip_cidr`. */
export const VERSIONS = ['0.8.10', '0.9.0'];

/** Each of upstream's arguments that becomes a variable as it is: its base settings, its value and the variable. */
export const ARGUMENTS: [argument: string, base: object, value: unknown, variable: string][] = [
  ['address', ARP, '192.0.2.101', 'address'],
  ['port', ARP, 8443, 'port'],
  ['vipInterface', ARP, 'bond0.12', 'vip_interface'],
  ['vipArp', { ...ARP, vip_arp: undefined }, true, 'vip_arp'],
  ['bgpEnable', { ...BGP, bgp_enable: undefined }, true, 'bgp_enable'],
  ['cpEnable', { ...ARP, svc_enable: true, cp_enable: undefined }, true, 'cp_enable'],
  ['svcEnable', ARP, true, 'svc_enable'],
  ['cpNamespace', ARP, 'vip', 'cp_namespace'],
  ['vipDdns', { ...ARP, address: 'api.example.com' }, true, 'vip_ddns'],
  ['vipLeaderElection', BGP, true, 'vip_leaderelection'],
  ['vipLeaseDuration', ARP, 30, 'vip_leaseduration'],
  ['vipRenewDeadline', ARP, 4, 'vip_renewdeadline'],
  ['vipRetryPeriod', ARP, 2, 'vip_retryperiod'],
  ['bgpAs', BGP, 4_200_000_000, 'bgp_as'],
  ['bgpRouterId', BGP, '10.0.0.9', 'bgp_routerid'],
  ['bgpPeerAddress', BGP, '192.0.2.253', 'bgp_peeraddress'],
  ['bgpPeerAs', { ...BGP, bgp_peer_address: '192.0.2.253' }, 65_002, 'bgp_peeras'],
  ['bgpPeerPass', { ...BGP, bgp_peer_address: '192.0.2.253' }, 'a:b,c', 'bgp_peerpass'],
  ['bgpPeers', BGP, '192.0.2.9:65000::false,[2001:db8::1]:65001', 'bgp_peers'],
  ['svcElection', { ...ARP, svc_enable: true }, true, 'svc_election'],
  ['prometheusServer', ARP, ':2113', 'prometheus_server'],
];

/** The base settings, with one argument in upstream's spelling in place of any other spelling of it. */
export function withArgument(base: object, argument: string, value: unknown): object {
  const others = Object.entries({
    ...('bgp_peers' in base && { bgp_router_id: '10.0.0.1' }),
    ...base,
  }).filter(([name]) => name.replaceAll('_', '') !== argument.toLowerCase());
  return { ...Object.fromEntries(others), [argument]: value };
}

export function podOf(document: object, node?: string) {
  const { manifest, problems } = renderManifest(JSON.stringify(document), {
    node,
    resolveReference: () => 'resolved',
  });
  if (!manifest) throw new Error(JSON.stringify(problems));
  return manifest.pod;
}

export function variablesOf(pod): Record<string, unknown> {
  return Object.fromEntries(
    pod.spec.containers[0].env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]),
  );
}
