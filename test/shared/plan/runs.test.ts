// On simulated hosts: this tests Keelson's steps, and neither its shell scripts nor sshd nor Kubernetes.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { BenchHome } from '../../../bench/simulation/home.ts';
import { Simulation } from '../../../bench/simulation/simulation.ts';

const BARRIER = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/keelson-removed-nodes';
/** With as many attempts as ever, and at most a second between them. */
const { machines } = JSON.parse(readFileSync('dist/build.json', 'utf8'), (key, value) =>
  key === 'IntervalSeconds' || key === 'BackoffRate' ? 1 : value,
);
let simulation;
let home;
let spec;
let onStep = () => {};

const planOf = async (options) =>
  (await home.succeeded(home.client.plan('edge', spec, undefined, options))).plan;
const apply = (request) => home.client.apply('edge', { spec, ...request });
const failureOf = async (started) => (await home.ended(started)).failure?.message;

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open({ machines, log: (message) => onStep(message) });
  spec = {
    ...(await simulation.addCluster('edge', { nodes: 3, servers: 1 })),
    kubernetes_version: 'v1.33.4',
  };
  await home.succeeded(apply({ plan: (await planOf()).id }));
});

afterAll(() => Promise.all([home.close(), simulation.close()]));

it('refuses another spec than was planned, and stops a run that would do more than its plan showed', async () => {
  const { id } = await planOf();
  await expect(apply({ plan: id, spec: { ...spec, install_packages: false } })).rejects.toMatchObject({
    code: 'PlanOutdated',
    message: expect.stringContaining('install_packages'),
  });
  await expect(apply({ plan: 'none' })).rejects.toMatchObject({ code: 'NoSuchPlan' });

  await simulation.stopUnit('edge', 'w1', 'kube-proxy');
  expect(await failureOf(apply({ plan: id }))).toMatch(/would also:\s+start kube-proxy on w1/);
  expect((await planOf()).hosts).toMatchObject([{ name: 'w1', changes: [{ action: 'start' }] }]);
});

it('upgrades without a host that is down, within the budget, and repairs that host when it returns', async () => {
  await simulation.set('edge', 'w2', 'refusing');
  spec.kubernetes_version = 'v1.34.3';
  const skipNodes = ['w2'];
  expect(await failureOf(home.client.plan('edge', spec))).toMatch(
    /^w2 .*unreachable[\s\S]*add --skip-node w2/,
  );
  await home.succeeded(apply({ skipNodes, spec: { ...spec, kubernetes_version: 'v1.33.4' } }));
  expect(await failureOf(apply({ skipNodes }))).toContain('use up the budget of 1: w2');

  spec.upgrade_strategy = { max_unavailable_worker: '2' };
  await home.succeeded(apply({ skipNodes }));
  expect(await simulation.kubeletVersions('edge')).toEqual({ c1: 'v1.34.3', w1: 'v1.34.3', w2: 'v1.33.4' });

  await simulation.set('edge', 'w2', 'up');
  await home.succeeded(home.client.reconcile('edge'));
  expect((await simulation.kubeletVersions('edge')).w2).toBe('v1.34.3');
  expect(await planOf()).toMatchObject({ hasChanges: false, differences: [] });
});

it('keeps a node that it promised to clean and cannot reach, and gives it up only after a plan has said so', async () => {
  spec.nodes.pop();
  const remove = async () =>
    apply({ confirm: { generation: (await home.client.status('edge')).generation, remove: ['w2'] } });
  onStep = (message) => message === 'Store spec: started' && simulation.set('edge', 'w2', 'refusing');
  expect(await failureOf(remove())).toContain('it is still a node');
  expect((await home.client.status('edge')).nodes.map(({ name }) => name)).toContain('w2');

  await simulation.stopUnit('edge', 'w2', 'kubelet');
  expect((await home.succeeded(remove())).plan).toMatchObject({ removals: ['w2'], uncleaned: ['w2'] });
  expect(JSON.stringify(await simulation.object('edge', BARRIER))).toContain('system:node:w2');
});
