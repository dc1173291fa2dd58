// kube-vip logs a bad combination of settings and exits with success, so each is refused here.
import ipaddr from 'ipaddr.js';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { cidrContains, isIpv4, isIpv6 } from '../../spec/cidr.ts';
import { peersOf, versionComplaint } from '../../spec/kube-vip/peers.ts';
import { leasesOf, timingsOf, versionOf } from '../../spec/kube-vip/settings.ts';
import { DEFAULT_VERSION, isFrom, OLDEST_VERSION, SINCE, versionInTag } from '../../spec/kube-vip/version.ts';
import { API_PORT } from '../../spec/ports.ts';
import { error, type Finding, repeatsOf, type WasRejected, warning } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';
import { IPV4_ONLY } from '../../spec/values.ts';

type Field = keyof KubeVipSpec;
/** Whether none of these fields was rejected. A rejected field reads as unset, which would mislead a later check. */
type WereRead = (...fields: Field[]) => boolean;

const BGP_FIELDS: Field[] = [
  'bgp_as',
  'bgp_router_id',
  'bgp_peer_address',
  'bgp_peer_as',
  'bgp_peer_pass',
  'bgp_peers',
  'bgp_hold_time',
];
const TIMING_FIELDS: Field[] = ['vip_lease_duration', 'vip_renew_deadline', 'vip_retry_period'];
const UNUSABLE_RANGES = ['unspecified', 'broadcast', 'multicast', 'loopback', 'linkLocal'];

const at = (field: Field): string => `kube_vip.${field}`;
const isIp = (text: string): boolean => isIpv4(text) || isIpv6(text);

function* checkMode(settings: KubeVipSpec, wereRead: WereRead): Generator<Finding> {
  const { vip_arp, bgp_enable, cp_enable, svc_enable } = settings;
  if (vip_arp && bgp_enable) {
    yield error(at('bgp_enable'), 'kube-vip runs in one mode. Set vip_arp or bgp_enable, not both.');
  } else if (!vip_arp && !bgp_enable && wereRead('vip_arp', 'bgp_enable')) {
    yield error('kube_vip', 'Choose how addresses are announced: set vip_arp or bgp_enable to true.');
  }
  if (!cp_enable && !svc_enable && wereRead('cp_enable', 'svc_enable')) {
    yield error(
      'kube_vip',
      'Choose what is announced: set cp_enable for the API, svc_enable for Services, or both.',
    );
  }
}

function* checkAddress(settings: KubeVipSpec, wereRead: WereRead): Generator<Finding> {
  const { address, vip_cidr = 32, vip_ddns, cp_enable, bgp_enable } = settings;
  if (!wereRead('address')) return;
  if (address === undefined && cp_enable) yield error(at('address'), '"address" is required with cp_enable.');
  if (address && isIp(address) && UNUSABLE_RANGES.includes(ipaddr.parse(address).range())) {
    yield error(
      at('address'),
      `${address} is not an address that other machines can reach. Choose a free one.`,
    );
  }
  if (vip_cidr > 32 && !isIpv6(address ?? '')) {
    yield error(at('vip_cidr'), 'The prefix length of an IPv4 address is at most 32.');
  }
  if (vip_ddns && address && isIp(address)) {
    yield error(at('vip_ddns'), 'DHCP then chooses the IP address, so "address" must be a DNS name.');
  } else if (vip_ddns && bgp_enable) {
    yield error(
      at('vip_ddns'),
      "An address from DHCP belongs to the interface's network. Use vip_arp with it.",
    );
  }
}

function* checkPeers(settings: KubeVipSpec, wereRead: WereRead): Generator<Finding> {
  const { bgp_peer_address: single, bgp_peers: entries = [], bgp_hold_time } = settings;
  const version = versionOf(settings);
  if (!single && entries.length === 0 && wereRead('bgp_peer_address', 'bgp_peers')) {
    yield error(at('bgp_enable'), 'BGP needs a peer. Set bgp_peers or bgp_peer_address.');
  }
  if (single && !isIp(single)) yield error(at('bgp_peer_address'), 'Must be an IP address.');
  const peers = peersOf(entries);
  const complaint = peers.map((peer) => versionComplaint(peer, version)).find(Boolean);
  if (complaint) yield error(at('bgp_peers'), complaint);
  const addresses = [...peers.map((peer) => peer.address), ...(single ? [single] : [])];
  for (const [index] of repeatsOf(addresses)) {
    const field = index < peers.length ? 'bgp_peers' : 'bgp_peer_address';
    yield error(at(field), `The peer ${addresses[index]} is named twice. Name it once.`);
  }
  if (settings.address && addresses.includes(settings.address)) {
    yield error(at('address'), `${settings.address} is the address of a BGP peer. Choose a free one.`);
  }
  if (bgp_hold_time && !isFrom(version, SINCE.holdTime)) {
    yield error(at('bgp_hold_time'), `It needs kube-vip ${SINCE.holdTime} or later, and this is ${version}.`);
  }
}

function* checkTimings(settings: KubeVipSpec): Generator<Finding> {
  const { lease, renew, retry } = timingsOf(settings);
  if (lease > renew && renew > 1.2 * retry) return;
  yield error(
    at(TIMING_FIELDS.find((field) => settings[field]) ?? 'vip_lease_duration'),
    `vip_lease_duration (${lease}) must exceed vip_renew_deadline (${renew}), which must exceed 1.2 times vip_retry_period (${retry}).`,
  );
}

function* checkVersion(settings: KubeVipSpec): Generator<Finding> {
  const { version, image } = settings;
  const tagged = versionInTag(image);
  if (!isFrom(versionOf(settings), OLDEST_VERSION)) {
    const advice = version ? '' : " If the tag is not kube-vip's version, set version.";
    yield error(
      at(version ? 'version' : 'image'),
      `Keelson knows kube-vip from ${OLDEST_VERSION} on.${advice}`,
    );
  } else if (image && !version && !tagged) {
    yield warning(
      at('image'),
      `Its tag names no version, so the variables are those of kube-vip ${DEFAULT_VERSION}. Set version.`,
    );
  } else if (version && tagged && version.replace(/-.*/, '') !== tagged) {
    yield warning(
      at('version'),
      `The image's tag says ${tagged}, but the variables are those of ${version}.`,
    );
  }
}

function* checkUnused(settings: KubeVipSpec): Generator<Finding> {
  const { vip_arp, bgp_enable, cp_enable, svc_enable, svc_election, bgp_peer_address } = settings;
  const hasLeases = leasesOf(settings).length > 0;
  const rules: [isUnused: boolean, fields: Field[], reason: string][] = [
    [!bgp_enable, BGP_FIELDS, 'without bgp_enable'],
    [!!bgp_enable && !bgp_peer_address, ['bgp_peer_as', 'bgp_peer_pass'], 'without bgp_peer_address'],
    [!cp_enable, ['address', 'vip_ddns'], 'without cp_enable'],
    [!svc_enable, ['svc_election'], 'without svc_enable'],
    [!hasLeases && !(svc_enable && svc_election), TIMING_FIELDS, 'where no leader is elected'],
    [!hasLeases, ['cp_namespace'], 'where no Lease is kept in it'],
  ];
  for (const [isUnused, fields, reason] of rules) {
    for (const field of fields.filter((each) => isUnused && settings[each])) {
      yield warning(at(field), `Has no effect ${reason}.`);
    }
  }
  if (vip_arp && settings.vip_leader_election === false) {
    yield warning(at('vip_leader_election'), 'Has no effect, since ARP mode always elects a leader.');
  }
}

/** What holds for a kube-vip manifest wherever it is used. */
export function checkSettings(settings: KubeVipSpec, wasRejected: WasRejected): Finding[] {
  if (wasRejected('kube_vip')) return [];
  const wereRead: WereRead = (...fields) => !fields.some((field) => wasRejected(at(field)));
  const modeFindings = [...checkMode(settings, wereRead)];
  const hasMode = modeFindings.length === 0 && wereRead('vip_arp', 'bgp_enable', 'cp_enable', 'svc_enable');
  return [
    ...modeFindings,
    ...checkAddress(settings, wereRead),
    ...(settings.bgp_enable ? checkPeers(settings, wereRead) : []),
    ...(wereRead(...TIMING_FIELDS) ? checkTimings(settings) : []),
    ...(wereRead('version') ? checkVersion(settings) : []),
    ...(hasMode ? checkUnused(settings) : []),
  ];
}

function* checkAgainstCluster(spec: Spec, settings: KubeVipSpec): Generator<Finding> {
  const { address = '', port = API_PORT, kubeconfig_path } = settings;
  const same = (other: string | undefined): boolean =>
    address !== '' && other?.toLowerCase() === address.toLowerCase();
  const owner = spec.nodes.find((node) =>
    [node.address, node.internal_address, node.hostname_override].some(same),
  );
  const range = [
    spec.services['kube-controller'].cluster_cidr,
    spec.services['kube-api'].service_cluster_ip_range,
  ].find((each) => cidrContains(each, address));
  if (isIpv6(address)) yield error(at('address'), IPV4_ONLY);
  if (owner || same(spec.bastion_host?.address)) {
    const whose = owner ? `node ${owner.hostname_override}` : 'the bastion';
    yield error(at('address'), `${address} is the address of ${whose}. Choose one that no machine has.`);
  }
  if (range)
    yield error(at('address'), `${address} is inside the cluster's range ${range}. Choose one outside it.`);
  if (port !== API_PORT) {
    yield error(at('port'), `kube-vip forwards nothing, so this must be the API server's port, ${API_PORT}.`);
  }
  if (
    kubeconfig_path &&
    /^\/(etc\/keelson|var\/lib\/keelson|proc|sys|dev|run|tmp)(\/|$)/.test(kubeconfig_path)
  ) {
    yield error(
      at('kubeconfig_path'),
      "That folder is Keelson's own, or does not outlast a reboot. Choose another.",
    );
  }
}

function* checkNodes({ nodes, kube_vip: settings }: Spec): Generator<Finding> {
  const routerIds: [path: string, id: string][] = [];
  for (const [index, { kube_vip: own = {}, role, internal_address }] of nodes.entries()) {
    const path = `nodes[${index}].kube_vip`;
    if (!settings || !role.includes('controlplane')) {
      const reason = settings ? 'kube-vip runs on control planes only' : 'the spec has no kube_vip block';
      if (Object.keys(own).length > 0) yield warning(path, `Has no effect, since ${reason}.`);
    } else if (settings.bgp_enable) {
      const id = own.bgp_router_id ?? settings.bgp_router_id ?? internal_address;
      routerIds.push([own.bgp_router_id ? `${path}.bgp_router_id` : at('bgp_router_id'), id]);
    } else if (own.bgp_router_id) {
      yield warning(`${path}.bgp_router_id`, 'Has no effect without bgp_enable.');
    }
  }
  const [repeat] = repeatsOf(routerIds.map(([, id]) => id));
  const [path, id] = (repeat && routerIds[repeat[0]]) ?? [];
  if (path) {
    yield warning(
      path,
      `Several control planes have the router id ${id}, which a peer may refuse. Leave it unset, or set it on each node.`,
    );
  }
}

export function* checkKubeVip(spec: Spec, wasRejected: WasRejected): Generator<Finding> {
  if (spec.nodes.length === 0) return;
  yield* checkNodes(spec);
  if (!spec.kube_vip) return;
  yield* checkSettings(spec.kube_vip, wasRejected);
  yield* checkAgainstCluster(spec, spec.kube_vip);
}
