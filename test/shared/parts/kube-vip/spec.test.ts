import fc from 'fast-check';
import { expect, it } from 'vitest';
import { withoutPasswords } from '../../../../shared/parts/kube-vip/passwords.ts';
import { peersComplaint, peersOf } from '../../../../shared/spec/kube-vip/peers.ts';
import { specSchema } from '../../../../shared/spec/schema.ts';
import { maskSecrets } from '../../../../shared/spec/secrets.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { ALL_ROLES, hostileLine, nodeAt, SEEDED, specWith } from '../../../support/fixtures.ts';
import { ARP, BGP, NODES, VIP } from './fixtures.ts';

const problemsOf = (kube_vip?: object, nodes = NODES) =>
  parseSpec(JSON.stringify({ nodes, kube_vip })).problems;
const peer = (entry: string, version?: string): object => ({ ...BGP, bgp_peers: [entry], version });

it.for([
  ARP,
  BGP,
  { vip_arp: true, svc_enable: true, svc_election: true },
  { ...ARP, address: 'api.example.com', vip_ddns: true },
  { ...ARP, version: '0.8.0', vip_lease_duration: 4 },
  peer('unnumbered:eth1'),
  peer('[2001:db8::1]:65001:a/b:::mpbgp_nexthop=fixed;mpbgp_ipv4=192.0.2.1:true;300;;3'),
])('accepts %j, and reads it back from the store', (kube_vip) => {
  expect(problemsOf(kube_vip)).toEqual([]);
  const spec = specWith({ nodes: NODES, kube_vip });
  expect(specSchema.parse(JSON.parse(JSON.stringify(spec)))).toEqual(spec);
});

it.for<[field: string, message: string, settings: object]>([
  ['', 'set vip_arp or bgp_enable', { address: VIP, cp_enable: true }],
  ['', 'set cp_enable', { address: VIP, vip_arp: true }],
  ['.bgp_enable', 'one mode', { ...BGP, vip_arp: true }],
  ['.bgp_enable', 'needs a peer', { ...BGP, bgp_peers: [] }],
  ['.vip_arp', 'true or false', { ...ARP, vip_arp: 'perhaps' }],
  ['.address', 'required', { ...ARP, address: undefined }],
  ['.address', 'prefix length', { ...ARP, address: `${VIP}/24` }],
  ['.address', 'address of node n4', { ...ARP, address: '192.0.2.4' }],
  ['.address', 'address of a BGP peer', { ...BGP, address: '192.0.2.254' }],
  ['.address', "inside the cluster's range", { ...ARP, address: '10.43.0.9' }],
  ['.address', 'other machines can reach', { ...ARP, address: '127.0.0.2' }],
  ['.address', 'must be IPv4', { ...ARP, address: '2001:db8::10' }],
  ['.vip_cidr', 'at most 32', { ...ARP, vip_cidr: 33 }],
  ['.port', "API server's port", { ...ARP, port: 443 }],
  ['.vip_interface', 'name of an interface', { ...ARP, vip_interface: 'eth0; reboot' }],
  ['.vip_ddns', 'DNS name', { ...ARP, vip_ddns: true }],
  ['.vip_ddns', 'Use vip_arp', { ...BGP, address: 'api.example.com', vip_ddns: true }],
  ['.vip_lease_duration', 'exceed vip_renew_deadline (10)', { ...ARP, vip_lease_duration: 10 }],
  ['.vip_retry_period', 'exceed 1.2 times', { ...ARP, vip_retry_period: 9 }],
  ['.bgp_as', 'from 1 to', { ...BGP, bgp_as: 0 }],
  ['.bgp_peer_address', 'named twice', { ...BGP, bgp_peer_address: '192.0.2.254' }],
  ['.bgp_peer_address', 'IP address', { ...BGP, bgp_peer_address: 'router.example.com' }],
  ['.bgp_peers[0]', 'AS is a number', peer('192.0.2.254')],
  ['.bgp_peers[0]', 'in brackets', peer('2001:db8::1:65000')],
  ['.bgp_peers[0]', 'cannot hold ":"', peer('192.0.2.254:65001:pass:word')],
  ['.bgp_peers[0]', 'port from 1', peer('192.0.2.254:65001::false:70000')],
  ['.bgp_peers', 'port needs kube-vip 0.8.10', peer('192.0.2.254:65001::false:1179', '0.8.9')],
  ['.bgp_peers', 'unnumbered peer needs', peer('unnumbered:eth1', '1.1.2')],
  ['.bgp_peers', 'empty multihop', peer('192.0.2.254:65001:pw:', '1.1.2')],
  ['.bgp_peers', '"/" in a password', peer('192.0.2.254:65001:a/b', '1.2.1')],
  ['.bgp_hold_time', 'needs kube-vip 0.7.0', { ...BGP, bgp_hold_time: 9, version: '0.6.4' }],
  ['.version', 'from 0.6.0 on', { ...ARP, version: '0.4.4' }],
  ['.kubeconfig_path', 'absolute path', { ...ARP, kubeconfig_path: '/etc/../x' }],
  ['.kubeconfig_path', "Keelson's own", { ...ARP, kubeconfig_path: '/etc/keelson/manifests/x' }],
])('refuses kube_vip%s: %s', ([field, message, settings]) => {
  expect(problemsOf(settings)).toMatchObject([
    { severity: 'error', path: `kube_vip${field}`, message: expect.stringContaining(message) },
  ]);
});

it.for<[path: string, settings?: object, nodes?: object[]]>([
  ['kube_vip.bgp_as', { ...ARP, bgp_as: 65_000 }],
  ['kube_vip.bgp_peer_pass', { ...BGP, bgp_peer_pass: 'secret' }],
  ['kube_vip.address', { ...ARP, cp_enable: false, svc_enable: true }],
  ['kube_vip.svc_election', { ...ARP, svc_election: true }],
  ['kube_vip.vip_lease_duration', { ...BGP, vip_lease_duration: 20 }],
  ['kube_vip.cp_namespace', { ...BGP, cp_namespace: 'vip' }],
  ['kube_vip.vip_leader_election', { ...ARP, vip_leader_election: false }],
  ['kube_vip.bgp_router_id', { ...BGP, bgp_router_id: '10.0.0.1' }],
  ['kube_vip.image', { ...ARP, image: 'example.com/vip:latest' }],
  ['kube_vip.version', { ...ARP, image: 'example.com/vip:v0.8.1', version: '0.8.10' }],
  ['nodes[3].kube_vip', ARP, NODES.with(3, nodeAt(4, ['worker'], { kube_vip: { vip_interface: 'eth1' } }))],
  ['nodes[0].kube_vip', undefined, [nodeAt(1, ALL_ROLES, { kube_vip: { vip_interface: 'eth1' } })]],
])('warns where %s would not do what it says', ([path, settings, nodes]) => {
  expect(problemsOf(settings, nodes)).toMatchObject([{ severity: 'warning', path }]);
});

it("masks the peers' passwords in a spec and in kube-vip's log", () => {
  const kube_vip = {
    ...peer('192.0.2.254:65001:hunter2'),
    bgp_peer_address: '192.0.2.253',
    bgp_peer_pass: 'swordfish',
  };
  const spec = specWith({ nodes: NODES, kube_vip });
  expect(JSON.stringify(maskSecrets(spec))).not.toMatch(/hunter2|swordfish/);
  expect(withoutPasswords('{65001 hunter2} {swordfish}', spec.kube_vip)).toBe('{65001 ********} {********}');
});

it('reads back any peer that was written in the documented form', () => {
  const password = hostileLine.map((text) => text.replace(/[:,]/g, '').slice(0, 18));
  const anyPeer = fc.tuple(
    fc.oneof(fc.ipV4(), fc.constant('2001:db8::1')),
    fc.integer({ min: 1, max: 2 ** 31 - 1 }),
    password,
  );
  fc.assert(
    fc.property(fc.array(anyPeer, { minLength: 1, maxLength: 3 }), (peers) => {
      const text = peers
        .map(([ip, as, pass]) => `${ip.includes(':') ? `[${ip}]` : ip}:${as}:${pass}`)
        .join(',');
      expect(peersComplaint(text)).toBeUndefined();
      expect(peersOf([text]).map(({ address, fields }) => [address, Number(fields[0]), fields[1]])).toEqual(
        peers,
      );
    }),
    SEEDED,
  );
});

it('never repeats a part of a peer that it refuses', () => {
  fc.assert(
    fc.property(hostileLine, fc.constantFrom(':', ',', '::', ':true:'), (noise, separator) => {
      const problems = problemsOf(peer(`192.0.2.254:65001:hunter${separator}hunter${noise}`));
      expect(problems).not.toEqual([]);
      expect(JSON.stringify(problems)).not.toContain('hunter');
    }),
    SEEDED,
  );
});
