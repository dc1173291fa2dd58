import { expect, it } from 'vitest';
import { renderHost } from '../../../shared/host/render.ts';
import { blankCluster } from '../../../shared/model/cluster.ts';
import type { NodeRecord } from '../../../shared/model/node.ts';
import type { Facts } from '../../../shared/model/observation.ts';
import type { Candidate } from '../../../shared/plan/candidate.ts';
import { hostNotes, preflight, resolveInternalAddress } from '../../../shared/plan/preflight.ts';
import { resolveRelease } from '../../../shared/spec/versions.ts';
import { factsOf, holding, nodeOf, render, renderInput, specWith } from '../../support/fixtures.ts';

const spec = specWith();
const node = nodeOf(spec);
const rendering = render(spec);
const owner = { clusterId: 'id', node: 'n1', keysId: 'keys', clusterName: 'edge' };
const record = { machineId: 'earlier', etcdJoined: true } as NodeRecord;
const also = (...traits: Facts['has']): Partial<Facts> => ({ has: ['systemd', 'cgroup2', ...traits] });

const releaseOf = (kubernetes_version: string) => resolveRelease(specWith({ kubernetes_version }));

function candidate(facts: Partial<Facts>, fields: Partial<Candidate> = {}): Candidate {
  const { spec: wanted = spec, release = releaseOf('1.34.3') } = fields;
  return {
    cluster: { ...blankCluster('edge', 'id'), epoch: 5, generation: 2 },
    keysId: 'keys',
    release,
    hostKey: '',
    allowsTunnel: true,
    record: undefined,
    spec,
    node: nodeOf(wanted),
    rendering: renderHost({ ...renderInput(wanted, 'n1', facts), release }),
    facts: factsOf(node, facts),
    ...fields,
  };
}

type Case = [title: string, facts: Partial<Facts>, fields?: Partial<Candidate>];

it.each<[cause: string, facts: Partial<Facts>, fields?: Partial<Candidate>]>([
  [
    'leftovers of another Kubernetes installation: /var/lib/etcd/member',
    { leftovers: ['/var/lib/etcd/member'] },
  ],
  ['already belongs to the Keelson cluster "edge"', { owner: { ...owner, clusterId: 'other' } }],
  ['already node "n9"', { owner: { ...owner, node: 'n9' } }],
  ['stored state is older', { owner }, { keysId: undefined }],
  ['has seen generation 3', { owner, generation: 3 }],
  ['has seen a later change', { owner, revision: 6 }],
  ['Another home has managed it', { owner, tenure: 6 }],
  ['etcd data is gone', { owner }, { record }],
  ['does not run systemd', { has: ['cgroup2'] }],
  ['on Linux (FreeBSD)', { kernel: 'FreeBSD', os: 'FreeBSD' }],
  ['architecture is armv7l', { machine: 'armv7l' }],
  ['lacks these commands: curl, ss', { missingCommands: ['curl', 'ss'] }],
  ['lacks these commands: conntrack', { missingCommands: ['conntrack'] }, { release: releaseOf('1.31.9') }],
  ['lacks these commands: curl', { missingCommands: ['curl', 'tar'], packageManager: 'dnf' }],
  [
    'lacks these commands: iptables',
    { missingCommands: ['iptables'], packageManager: 'apt-get' },
    { spec: specWith({ install_packages: false }) },
  ],
  ['lacks these modules: vxlan', { missingModules: ['vxlan'], packageManager: 'zypper' }],
  ['lacks these modules: overlay', { missingModules: ['overlay'] }],
  ['controllers are off: memory', { controllers: ['cpu', 'cpuset', 'pids'] }],
  ['already runs kube-apiserver 1.35.0', { programs: ['etcd-3.6.99', 'kube-apiserver-1.35.0'] }],
  ['cgroup v1', { has: ['systemd'] }, { release: releaseOf('1.35.0') }],
  ['swap on', also('swap'), { spec: specWith({ services: { kubelet: { fail_swap_on: true } } }) }],
  ['SELinux is enforcing without a policy', also('selinux', 'selinuxEnforcing')],
  ['31 s ahead', { clockSkewSeconds: 31 }],
  ['7200 s behind', { clockSkewSeconds: -7200 }],
  ['noexec or read-only', also('lockedOpt')],
  ['0 MiB free', { freeMebibytes: 0 }],
  ['192.0.2.1 is not an address of the machine', { addresses: ['198.51.100.1'] }],
  ["inside the cluster's range 10.42.0.0/16", { addresses: ['192.0.2.1', '10.42.3.1'] }],
  ["inside the cluster's range 10.43.0.0/16", { addresses: ['192.0.2.1', '10.43.3.1'] }],
  ['already listens on 6443/tcp, 8472/udp', { listening: ['6443/tcp', '8472/udp', '2379/udp'] }],
  ['does not forward connections', {}, { allowsTunnel: false }],
])('refuses a host with the one finding "%s"', (cause, facts, fields) => {
  expect(preflight(candidate(facts, fields))).toEqual([
    { cause: expect.stringContaining(cause), remedy: expect.stringMatching(/\w/) },
  ]);
});

const running = {
  ...holding(rendering),
  ...also('etcdData'),
  owner,
  epoch: 5,
  generation: 2,
  freeMebibytes: 10,
};

it.each<Case>([
  ['a fresh host', {}],
  ['cgroup v1 below Kubernetes 1.35', { has: ['systemd'] }],
  [
    'cgroup v1 where the spec tells the kubelet to accept it',
    { has: ['systemd'] },
    {
      release: releaseOf('1.37.3'),
      spec: specWith({ services: { kubelet: { extra_args: { 'fail-cgroupv1': false } } } }),
    },
  ],
  ['a lack that the package manager mends', { missingCommands: ['iptables'], packageManager: 'apt-get' }],
  ['no conntrack from Kubernetes 1.32', { missingCommands: ['conntrack'] }, { release: releaseOf('1.32.0') }],
  ['swap that the kubelet tolerates', also('swap')],
  ['SELinux with its container policy', also('selinuxEnforcing', 'containerPolicy')],
  ['a clock at the limit', { clockSkewSeconds: -30 }],
  [
    'our own ports and pod addresses',
    { ...running, listening: ['6443/tcp'], addresses: ['192.0.2.1', '10.42.0.1'] },
    { record },
  ],
])('accepts %s', (_, facts, fields) => {
  expect(preflight(candidate(facts, fields))).toEqual([]);
});

it("reports all that is wrong at once, unless the host is someone else's", () => {
  const facts = { machine: 'riscv64', freeMebibytes: 1, listening: ['2379/tcp'] };
  expect(preflight(candidate(facts))).toHaveLength(3);
  expect(preflight(candidate({ ...facts, leftovers: ['running kubelet'] }))).toHaveLength(1);
});

it.each<Case>([
  ['Was rebuilt', {}, { record }],
  ['Swap is on', also('swap')],
  ['ufw is opened to the nodes', also('ufw')],
  ['No DNS server that a pod can reach', { nameservers: ['127.0.0.1'] }],
])('notes "%s" before a host is installed, and not afterwards', (note, facts, fields) => {
  expect(hostNotes(candidate(facts, fields))).toEqual([expect.stringContaining(note)]);
  expect(hostNotes(candidate({ ...facts, owner }, fields))).toEqual([]);
});

it("resolves a node's name to an address that it holds, never to loopback", () => {
  const facts = factsOf(node, {
    addresses: ['127.0.1.1', '192.0.2.7'],
    resolvedAddresses: ['127.0.1.1', '192.0.2.7'],
  });
  expect(resolveInternalAddress({ ...node, internal_address: 'n1.example.com' }, facts)).toBe('192.0.2.7');
});

it("takes what a deleted installation left for its own, only on the same machine and beside nobody else's", () => {
  const served = { machineId: 'machine-n1', state: 'NotReady' } as NodeRecord;
  const left = {
    leftovers: ['/etc/keelson/kubelet', 'running kubelet'],
    listening: ['8472/udp'],
    addresses: ['192.0.2.1', '10.42.0.1'],
  };
  const causes = (facts: Partial<Facts>): string =>
    preflight(candidate({ ...left, ...facts }, { record: served }))
      .map(({ cause }) => cause)
      .join();
  expect(causes({})).toBe('');
  expect(causes({ machineId: 'another' })).toContain('leftovers');
  expect(causes({ leftovers: ['running kubelet', '/etc/kubernetes/kubelet.conf'] })).toContain(
    'kubelet.conf',
  );
});

it('refuses a change to a host whose unit is hidden, but not its repair', () => {
  const shadows = [{ unit: 'kubelet.service', path: '/run/systemd/transient/kubelet.service' }];
  const facts = {
    owner,
    surroundings: { shadows, dropIns: [], absentFiles: [], innerRoutes: [], gateways: [] },
  };
  expect(preflight(candidate(facts))).toMatchObject([{ cause: expect.stringContaining('transient') }]);
  expect(preflight(candidate(facts, { isRepair: true }))).toEqual([]);
});
