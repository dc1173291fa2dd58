import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { renderManifest } from '../../../../shared/operations/render-kube-vip.ts';
import { ALL_ROLES, hostileLine, nodeAt, SEEDED } from '../../../support/fixtures.ts';
import { ARGUMENTS, ARP, BGP, NODES, podOf, VERSIONS, VIP, variablesOf, withArgument } from './fixtures.ts';

describe.for(VERSIONS)('for kube-vip %s', (version) => {
  it.for(ARGUMENTS)('%s sets its variable', ([argument, base, value, variable]) => {
    expect(variablesOf(podOf({ ...withArgument(base, argument, value), version }))[variable]).toBe(
      String(value),
    );
  });

  it('an argument that is false or left out sets nothing', () => {
    const variables = variablesOf(
      podOf({ ...ARP, svcEnable: false, vipDdns: false, vipInterface: '', version }),
    );
    const prefix = version === '0.9.0' ? 'vip_subnet' : 'vip_cidr';
    expect(Object.keys(variables)).toEqual([
      'address',
      prefix,
      'port',
      'vip_arp',
      'cp_enable',
      'vip_nodename',
    ]);
  });

  it('kubeconfigPath is the file that is mounted where kube-vip looks', () => {
    const { spec } = podOf({ ...ARP, kubeconfigPath: '/etc/vip.conf', version });
    expect(spec.volumes).toEqual([{ name: 'kubeconfig', hostPath: { path: '/etc/vip.conf', type: 'File' } }]);
    expect(spec.containers[0].volumeMounts).toMatchObject([
      { name: 'kubeconfig', mountPath: '/etc/kubernetes/admin.conf' },
    ]);
  });

  it('name and namespace name the Pod, and not its container', () => {
    expect(podOf({ ...ARP, name: 'vip', namespace: 'edge', version })).toMatchObject({
      metadata: { name: 'vip', namespace: 'edge' },
      spec: { containers: [{ name: 'kube-vip' }] },
    });
  });

  it('version chooses the image, and image overrides it', () => {
    const imageWith = (fields: object): string =>
      podOf({ ...ARP, version, ...fields }).spec.containers[0].image;
    expect(imageWith({})).toBe(`ghcr.io/kube-vip/kube-vip:v${version}`);
    expect(imageWith({ image: 'registry.example.com/vip:ours' })).toBe('registry.example.com/vip:ours');
  });
});

it.for([
  [{ version: '0.8.10' }, { vip_cidr: '24' }],
  [{ version: 'v0.9.0' }, { vip_subnet: '24' }],
  [{ version: '0.10.0' }, { vip_subnet: '24' }],
  [{ image: 'mirror.example.com:5000/kube-vip:v0.8.2' }, { vip_cidr: '24' }],
  [{}, { vip_subnet: '24' }],
])('gives vipCidr the one name that %j knows', ([fields, expected]) => {
  const { vip_cidr, vip_subnet } = variablesOf(podOf({ ...ARP, vipCidr: 24, ...fields }));
  expect({ vip_cidr, vip_subnet }).toEqual(expected);
});

it('covers one address by default, in either family', () => {
  expect(variablesOf(podOf(ARP)).vip_subnet).toBe('32');
  expect(variablesOf(podOf({ ...ARP, address: '2001:db8::10' })).vip_subnet).toBe('128');
});

it('sends keepalives often enough for the hold time', () => {
  const variables = variablesOf(podOf({ nodes: NODES, kube_vip: { ...BGP, bgp_hold_time: 9 } }));
  expect(variables).toMatchObject({ bgp_hold_time: '9', bgp_keepalive_interval: '3' });
});

it('names the node and its API server only to a kube-vip that reads them', () => {
  const at = (version: string) => variablesOf(podOf({ nodes: NODES, kube_vip: { ...ARP, version } }, 'n2'));
  expect(at('0.8.0')).toMatchObject({ vip_nodename: 'n2', kubernetes_addr: 'https://127.0.0.1:6443' });
  expect(Object.keys(at('0.7.2'))).not.toContain('vip_nodename');
  expect(Object.keys(at('0.7.2'))).not.toContain('kubernetes_addr');
});

it("takes the interface and router id from the node, else the cluster's settings, else the node's address", () => {
  const nodes = NODES.with(
    1,
    nodeAt(2, ALL_ROLES, { kubeVip: { vipInterface: 'dummy0', bgpRouterId: '10.0.0.2' } }),
  );
  const on = (node?: string) => variablesOf(podOf({ nodes, kube_vip: BGP }, node));
  expect(on()).toMatchObject({ vip_interface: 'lo', bgp_routerid: '192.0.2.1' });
  expect(on('n2')).toMatchObject({ vip_interface: 'dummy0', bgp_routerid: '10.0.0.2' });
  expect(() => on('n4')).toThrow('control planes, which are: n1, n2, n3');
});

it('renders the same from a kube_vip block as from its content, and nothing from neither', () => {
  expect(podOf({ kubeVip: ARP })).toEqual(podOf(ARP));
  expect(() => podOf({ nodes: NODES })).toThrow('no kube_vip block');
  expect(() => podOf(BGP)).toThrow('needs a router id');
});

it("pulls from the spec's default registry", () => {
  const pod = podOf({
    nodes: NODES,
    kube_vip: ARP,
    private_registries: [{ url: 'r.example.com', is_default: true }],
  });
  expect(pod.spec.containers[0].image).toMatch(/^r\.example\.com\/kube-vip\/kube-vip:v/);
});

it('resolves the references inside kube_vip alone, and takes no mask for a password', () => {
  const asked: object[] = [];
  const kube_vip = { ...BGP, bgp_peer_address: '192.0.2.253', bgp_peer_pass: { env: 'BGP' } };
  const { manifest } = renderManifest(JSON.stringify({ nodes: NODES, ssh_key: { env: 'KEY' }, kube_vip }), {
    resolveReference: (reference) => `secret-${asked.push(reference)}`,
  });
  expect(asked).toEqual([{ env: 'BGP' }]);
  expect(variablesOf(manifest?.pod)).toMatchObject({ address: VIP, bgp_peerpass: 'secret-1' });
  expect(() => podOf({ nodes: NODES, kube_vip: { ...kube_vip, bgp_peer_pass: '********' } })).toThrow('mask');
});

it('hands kube-vip any password as it was written', () => {
  /** What the kubelet does to a value, when every variable is defined. */
  const expanded = (value: string): string =>
    value.replace(/\$\$|\$\([^)]*\)/g, (found) => (found === '$$' ? '$' : '?'));
  const passwords = fc.array(fc.oneof(hostileLine, fc.constantFrom('$', '$$', '$(address)')), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(passwords, (parts) => {
      const password = `x${parts.join('')}`;
      fc.pre(Buffer.byteLength(password) <= 80);
      const document = {
        ...BGP,
        bgp_router_id: '10.0.0.1',
        bgp_peer_address: '192.0.2.253',
        bgp_peer_pass: password,
      };
      const { manifest } = renderManifest(JSON.stringify(document), { resolveReference: () => '' });
      expect(expanded(variablesOf(parse(manifest.yaml, { version: '1.1' })).bgp_peerpass)).toBe(password);
    }),
    SEEDED,
  );
});
