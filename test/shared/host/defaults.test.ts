import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { renderFirewall } from '../../../shared/host/components/firewall.ts';
import { reservationsOf } from '../../../shared/host/components/reservations.ts';
import { measure, podMtuOf } from '../../../shared/host/measures.ts';
import {
  ALL_ROLES,
  anyRoles,
  contentOf,
  factsOf,
  nodeAt,
  render,
  renderInput,
  SEEDED,
  specWith,
} from '../../support/fixtures.ts';

describe('sizes', () => {
  const hostsWith = (spec, ...facts) =>
    spec.nodes.map((node, at) => ({ node, facts: factsOf(node, facts[at]) }));
  const link = (name, address, mtu) => ({ name, isUp: true, addresses: [`${address}/24`], mtu });

  it("fits pods' MTU to the narrowest link between nodes, unless the spec gives one", () => {
    const spec = specWith();
    const measures = measure(
      hostsWith(
        spec,
        { interfaces: [link('wg0', '198.51.100.1', 1000), link('eth0', '192.0.2.1', 9000)] },
        { interfaces: [link('eth0', '192.0.2.2', 1300)] },
      ),
    );
    expect(podMtuOf({ spec, measures })).toBe(1250);
    expect(podMtuOf({ spec: specWith({ network: { mtu: 1200 } }), measures })).toBe(1200);
  });

  it('measures a host the same after a new kernel has taken a little of its memory', () => {
    const sized = (memoryKibibytes) => measure(hostsWith(specWith(), { cpus: 2, memoryKibibytes })).sizes;
    expect(sized(3_900_000)).toEqual({ n1: { cpus: 2, mebibytes: 4096 } });
    expect(sized(3_700_000)).toEqual(sized(3_900_000));
  });

  it('reserves more on a server than on a worker, and leaves pods a third of any host', () => {
    const property = fc.property(
      anyRoles,
      fc.integer({ min: 1, max: 256 }),
      fc.integer({ min: 512, max: 2 ** 21 }),
      (role, cpus, mebibytes) => {
        const { sizes } = measure(hostsWith(specWith(), { cpus, memoryKibibytes: mebibytes * 1024 }));
        const total = (roles, resource) =>
          Object.values(reservationsOf({ role: roles }, sizes.n1)).reduce(
            (sum, each) => sum + Number.parseInt(each[resource], 10),
            0,
          );
        expect(total(role, 'memory')).toBeLessThan((mebibytes * 2) / 3);
        expect(total(role, 'cpu')).toBeLessThan((cpus * 1000) / 3);
        expect(total(ALL_ROLES, 'memory')).toBeGreaterThan(total(['worker'], 'memory'));
      },
    );
    fc.assert(property, SEEDED);
  });
});

describe('a firewall', () => {
  const nodes = [nodeAt(1, ALL_ROLES), nodeAt(2, ['controlplane']), nodeAt(3, ['worker'])];
  const rulesOf = (firewall, fields = {}) =>
    contentOf(
      render(specWith({ nodes, ...fields }), 'n1', { has: [firewall] }),
      '/etc/keelson/firewall/applied',
    ).match(/(from|port|source) [^']+/g);

  it('opens each port to those who use it, and only the API and the node ports to anyone', () => {
    expect(rulesOf('firewalld')).toEqual([
      'source 10.42.0.0/16',
      ...['from 192.0.2.2,10250/tcp', 'from 192.0.2.3,10250/tcp', 'from 192.0.2.2,2379/tcp', 'port 6443/tcp'],
      ...[
        'from 192.0.2.2,8472/udp',
        'from 192.0.2.3,8472/udp',
        'port 30000-32767/tcp',
        'port 30000-32767/udp',
      ],
    ]);
  });

  it("admits Calico's IP-in-IP and BGP from the nodes", () => {
    expect(rulesOf('firewalld', { network: { plugin: 'calico' } })).toEqual(
      expect.arrayContaining(['from 192.0.2.3,4', 'from 192.0.2.3,179/tcp']),
    );
  });

  it('goes on admitting an etcd member that is yet to leave, and records only the new rules', () => {
    const applied = specWith({ nodes: [nodeAt(1, ALL_ROLES), nodeAt(2, ['etcd']), nodeAt(3, ['etcd'])] });
    const input = renderInput(specWith({ nodes: [nodeAt(1, ALL_ROLES)] }), 'n1', { has: ['firewalld'] });
    const { files, afterRestart } = renderFirewall({ ...input, applied });
    expect(afterRestart).toContain('from 192.0.2.2,2380/tcp');
    expect(files).toEqual(renderFirewall(input).files);
  });

  it('opens ufw to nobody outside the cluster', () => {
    expect(rulesOf('ufw')).toContain('from 192.0.2.3,6443/tcp');
    expect(rulesOf('ufw').filter((rule) => rule.startsWith('port'))).toEqual([]);
  });
});

describe("containerd's configuration", () => {
  const FOLDER = '/etc/keelson/keelson-containerd';
  const rendered = (containerd) =>
    render(
      specWith({
        artifacts: { versions: { containerd } },
        private_registries: [
          { url: 'r.example.com/other', user: 'other', password: 'secret-one' },
          { url: 'r.example.com/k8s', user: 'k8s', password: 'secret-two', is_default: true },
        ],
      }),
    );

  it.each([
    ['1.7.24', 2, 'bin_dir ='],
    ['2.0.5', 3, 'bin_dir ='],
    ['2.2.1', 3, 'bin_dirs ='],
    ['2.3.9', 4, 'bin_dirs ='],
  ])('is written for %s in format %i', (version, format, plugins) => {
    const content = contentOf(rendered(version), `${FOLDER}/config.toml`);
    expect(content).toMatch(new RegExp(`^version = ${format}\n`));
    expect(content).toContain(plugins);
    expect(content.includes('registry.configs')).toBe(format < 4);
  });

  it("gives the newest format the sandbox image's login as a header", () => {
    expect(contentOf(rendered('2.3.9'), `${FOLDER}/hosts/r.example.com/hosts.toml`)).toBe(
      `[header]\nAuthorization = "Basic ${btoa('k8s:secret-two')}"\n`,
    );
  });
});

it("sets kube-proxy's mode, and has VXLAN's checksums made in software on vmxnet3", () => {
  const unit = (fields) => contentOf(render(specWith(fields)), '/etc/systemd/system/kube-proxy.service');
  expect(unit()).toContain('--proxy-mode=iptables');
  expect(
    unit({ services: { kubeproxy: { extra_args: { 'proxy-mode': 'ipvs' } } } }).match(/--proxy-mode=\w+/g),
  ).toEqual(['--proxy-mode=ipvs']);
  const environment = (has) =>
    contentOf(render(specWith(), 'n1', { has }), '/etc/keelson/keelson-network/environment');
  expect(environment(['vmxnet3'])).toContain('SOFTWARE_CHECKSUMS');
  expect(environment([])).not.toContain('SOFTWARE_CHECKSUMS');
});
