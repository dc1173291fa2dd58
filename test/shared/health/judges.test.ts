import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { judgeDns, NO_ROLLOUT } from '../../../shared/health/dns.ts';
import { judgeEtcd } from '../../../shared/health/etcd.ts';
import { blockingFaults, checkOf } from '../../../shared/health/finding.ts';
import { judgeComponents } from '../../../shared/health/hosts.ts';
import { judgeNetwork } from '../../../shared/health/network.ts';
import { NO_TARGETS, peersOf } from '../../../shared/health/network-probe.ts';
import { hostChanges } from '../../../shared/host/drift.ts';
import { phaseScript } from '../../../shared/host/provision.ts';
import { unitsOf } from '../../../shared/host/render.ts';
import {
  ALL_ROLES,
  anyNodes,
  digestsOf,
  factsOf,
  generationOf,
  holding,
  nodeAt,
  nodeOf,
  render,
  SEEDED,
  specWith,
} from '../../support/fixtures.ts';

const spec = specWith({ cluster_name: 'a', nodes: [1, 2, 3].map((number) => nodeAt(number, ALL_ROLES)) });
const OFF = 'off';
const hung = (name) => ({ ailments: { [name]: { isHung: true, said: '' } } });

/** Of n1 to n3, each healthy but for what is given. */
function seen(...hosts) {
  return spec.nodes.map((node, index) => {
    const running = { ...holding(render(spec, node.hostname_override)), has: ['etcdData'] };
    const observation =
      hosts[index] === OFF
        ? { faults: [{ cause: 'It is off.' }] }
        : { facts: factsOf(node, { ...running, ...hosts[index] }) };
    return { node, observation };
  });
}

describe('etcd', () => {
  const noQuorum = { ailments: { etcd: { isHung: false, said: 'it has no quorum' } } };
  const damaged = { has: ['etcdData', 'etcdDamaged'] };

  it.for([
    ['Healthy', [], /3 of 3 members serve/],
    ['Degraded', [hung('etcd')], /n1 .*does not answer.*\n.*keelson reconcile a/],
    ['Degraded', [damaged], /keelson up/],
    ['Down', [damaged, damaged, noQuorum], /keelson snapshot restore a/],
    ['Down', [noQuorum, noQuorum, OFF], /no quorum/],
    ['Down', [{ etcd: { members: [], alarms: ['NOSPACE'] } }], /refuses every write/],
    ['NotObserved', [OFF, OFF, OFF], /n1 .*It is off/],
  ])('is %s with %j', ([reason, hosts, message]) => {
    expect(checkOf(judgeEtcd(spec, seen(...hosts)), '')).toMatchObject({
      reason,
      message: expect.stringMatching(message),
    });
  });
});

it('calls the scheduler down only if it is known to be on every control plane', () => {
  const ill = hung('kube-scheduler');
  const reasonOf = (...hosts) => checkOf(judgeComponents(generationOf(spec), seen(...hosts)), '').reason;

  expect([reasonOf(), reasonOf(OFF), reasonOf(ill, ill, OFF), reasonOf(ill, ill, ill)]).toEqual([
    'Healthy',
    'NotObserved',
    'Degraded',
    'Down',
  ]);
});

it('fails a run on what failed, and on nothing about a node that it left alone', () => {
  const judgements = [judgeComponents(generationOf(spec), seen(hung('kubelet'), OFF))];

  expect(blockingFaults(judgements)).toMatchObject([{ cause: 'kubelet runs, and does not answer.' }]);
  expect(blockingFaults(judgements, ['n1'])).toMatchObject([{ cause: 'It is off.' }]);
  expect(blockingFaults(judgements, ['n1', 'n2'])).toEqual([]);
});

it('calls neither the network nor DNS healthy where no node is Ready to try them from', () => {
  const judgements = [
    judgeNetwork(spec, seen(), NO_TARGETS, new Map()),
    ...judgeDns(spec, seen(), NO_TARGETS, NO_ROLLOUT, new Map()),
  ];

  expect(judgements.map((judgement) => checkOf(judgement, '').reason)).toEqual([
    'NotObserved',
    'NotObserved',
  ]);
  expect(blockingFaults(judgements)).toEqual([]);
});

it('expects exactly the units that are rendered', () => {
  const anyNetwork = fc.constantFrom({}, { enforce_policy: false }, { plugin: 'none' });
  const property = fc.property(anyNodes, anyNetwork, (nodes, network) => {
    const some = specWith({ nodes, network });
    const node = some.nodes.at(-1);
    const rendered = render(some, node.hostname_override).components.filter(({ isUnit }) => isUnit);
    expect(unitsOf(generationOf(some), node).sort()).toEqual(rendered.map(({ name }) => name).sort());
  });
  fc.assert(property, { ...SEEDED, numRuns: 15 });
});

it('makes each node a target, with at most five for any one', () => {
  const property = fc.property(fc.integer({ min: 2, max: 60 }), (count) => {
    const probes = Array.from({ length: count }, (_, index) => ({ node: `n${index}`, address: '' }));
    const chosen = probes.map(({ node }) => peersOf(node, probes).map((peer) => peer.node));
    expect(new Set(chosen.flat()).size).toBe(count);
    for (const [index, peers] of chosen.entries()) {
      expect(new Set(peers).size).toBe(Math.min(count - 1, 5));
      expect(peers).not.toContain(`n${index}`);
    }
  });
  fc.assert(property, SEEDED);
});

describe('a repair', () => {
  const rendering = render(spec);
  const changesWith = (facts) =>
    hostChanges(rendering, digestsOf(rendering), factsOf(nodeOf(spec), { ...holding(rendering), ...facts }));

  it('starts a hung program anew, and leaves one alone that only says it is ill', () => {
    expect(changesWith(hung('kube-scheduler'))).toMatchObject([
      { action: 'start', subject: 'kube-scheduler' },
    ]);
    expect(changesWith({ ailments: { 'kube-apiserver': { isHung: false, said: 'etcd failed' } } })).toEqual(
      [],
    );
  });

  it("writes the balancer's new pod before it restarts the kubelet", () => {
    const two = specWith();
    const worker = render(two, 'n2');
    const facts = factsOf(nodeOf(two, 'n2'), { ...holding(worker), owed: ['kubelet', 'haproxy'] });

    const script = phaseScript('node', generationOf(two), worker, facts);

    expect(script).toMatch(/manifests\/haproxy\.yaml'.*\ncommit_files\n.*start_unit 'kubelet'/s);
  });
});
