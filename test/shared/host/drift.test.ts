import fc from 'fast-check';
import { expect, it } from 'vitest';
import { hostChanges } from '../../../shared/host/drift.ts';
import { phaseScript } from '../../../shared/host/provision.ts';
import type { Facts } from '../../../shared/model/observation.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import {
  ALL_ROLES,
  anyNodes,
  anyTraits,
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

function converged(spec = specWith(), name = 'n1', has: Facts['has'] = []) {
  const rendering = render(spec, name, { has });
  const facts = factsOf(nodeOf(spec, name), holding(rendering));
  const changes = (wanted: Spec = spec) =>
    hostChanges(render(wanted, name, { has }), digestsOf(rendering), facts);
  return { rendering, facts, changes };
}

const anyHost = fc.tuple(anyNodes, anyTraits);
const lastHost = ([nodes, has]: [object[], Facts['has']]) =>
  converged(specWith({ nodes }), `n${nodes.length}`, has);

it('finds nothing on a host that holds its rendering', () => {
  fc.assert(
    fc.property(anyHost, (host) => void expect(lastHost(host).changes()).toEqual([])),
    SEEDED,
  );
});

it("answers any one tampered or deleted file with exactly its component's change", () => {
  const property = fc.property(anyHost, fc.nat(), fc.boolean(), (host, pick, isDeleted) => {
    const { rendering, facts, changes } = lastHost(host);
    const all = rendering.components.flatMap(({ name, phase, files }) =>
      files.map((f) => ({ ...f, name, phase })),
    );
    const { name, phase, path, mode, isPassive } = all[pick % all.length] as (typeof all)[number];
    if (isDeleted) delete facts.files[path];
    else facts.files[path] = { mode, digest: 'tampered' };

    const action =
      phase === 'prepare' || isPassive || /etcd\/etcd\.(crt|key)$/.test(path) ? 'update' : 'restart';
    const isGone = isDeleted && ['keelson-probe', 'firewall'].includes(name);
    const change = isGone
      ? { action: 'install', details: [] }
      : { action, details: expect.arrayContaining([path]) };
    expect(changes()).toEqual([{ phase, subject: name, ...change }]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 80 });
});

const setUnit = (active: boolean, enabled: boolean) => (facts: Facts) =>
  Object.assign(facts.units, { etcd: { active, enabled } });

it.each<[string, (facts: Facts) => unknown, string]>([
  ['a stopped unit', setUnit(false, true), 'start'],
  ['a disabled unit', setUnit(true, false), 'update'],
  [
    'a loosened mode',
    ({ files }) => Object.assign(files['/etc/keelson/etcd/etcd.key'] ?? {}, { mode: '666' }),
    'update',
  ],
  ['a restart that is owed', ({ owed }) => owed.push('etcd'), 'restart'],
  [
    'a stray file',
    ({ files }) => Object.assign(files, { '/etc/keelson/etcd/x': { mode: '600', digest: '' } }),
    'restart',
  ],
])('repairs %s with the least that does it', (_, disturb, action) => {
  const { facts, changes } = converged();
  disturb(facts);
  expect(changes()).toMatchObject([{ subject: 'etcd', action }]);
});

it("leaves a user's static pod alone", () => {
  const { facts, changes } = converged();
  facts.files['/etc/keelson/manifests/mine.yaml'] = { mode: '644', digest: 'theirs' };
  expect(changes()).toEqual([]);
});

it('downloads again a program that came from another digest', () => {
  const { facts, changes } = converged();
  facts.artifacts['/opt/keelson/kubelet-1.37.3'] = 'other';
  expect(changes()).toMatchObject([{ subject: 'programs', details: ['kubelet 1.37.3'] }]);
});

it('restarts only the kubelet for a kubelet flag, in the plan and in the script', () => {
  const { facts, changes } = converged();
  const wanted = specWith({ services: { kubelet: { extra_args: { 'max-pods': '200' } } } });
  expect(changes(wanted)).toMatchObject([{ subject: 'kubelet', action: 'restart' }]);
  const script = phaseScript('node', generationOf(wanted), render(wanted), facts);
  expect(script.match(/^start_unit '.*/gm)).toEqual(["start_unit 'kubelet'"]);
});

it('starts new components side by side, after the API that they need, and checks each', () => {
  const spec = specWith({ nodes: [nodeAt(1, ALL_ROLES), nodeAt(2, ['worker'])] });
  const order = (phase, name) =>
    phaseScript(phase, generationOf(spec), render(spec, name), factsOf(nodeOf(spec, name)))
      .match(/^(start_loaded_unit|await_health|settle) '[^']*'/gm)
      .map((line) => line.replace(/_\w+|'| \(.*/g, ''));

  expect(order('controlplane', 'n1')).toEqual([
    ...['start kube-apiserver', 'await kube-apiserver', 'settle kube-apiserver'],
    ...['start kube-controller-manager', 'start kube-scheduler'],
    ...['await kube-controller-manager', 'settle kube-controller-manager'],
    ...['await kube-scheduler', 'settle kube-scheduler'],
  ]);
  expect(order('node', 'n2')).toEqual([
    ...['start keelson-containerd', 'start kubelet'],
    ...['await keelson-containerd', 'settle keelson-containerd', 'await kubelet', 'settle kubelet'],
    ...['await The API load balancer', 'settle haproxy'],
    ...[
      'start kubelet',
      'start keelson-network',
      'start kube-proxy',
      'start keelson-policy',
      'await kubelet',
    ],
    ...['await keelson-network', 'settle keelson-network', 'await kube-proxy', 'settle kube-proxy'],
    ...['await The pod network', 'await keelson-policy', 'settle keelson-policy', 'settle keelson-probe'],
  ]);
});

it('restarts nothing for a new taint', () => {
  const wanted = specWith({ nodes: [nodeAt(1, ALL_ROLES, { taints: [{ key: 'gpu' }] })] });
  expect(converged().changes(wanted)).toMatchObject([{ subject: 'kubelet', action: 'update' }]);
});

it('removes the components of a role that a host has lost', () => {
  const before = specWith({ nodes: [nodeAt(1, ALL_ROLES), nodeAt(2, ['controlplane', 'worker'])] });
  const removed = converged(before, 'n2')
    .changes(specWith())
    .filter(({ action }) => action === 'remove');
  expect(removed.map(({ subject }) => subject)).toEqual([
    'kube-apiserver',
    'kube-controller-manager',
    'kube-scheduler',
  ]);
});
