// On simulated hosts: this tests Keelson's steps, and neither its shell scripts nor sshd nor Kubernetes.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';

let simulation: Simulation;
let home: BenchHome;

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open();
});

afterAll(() => Promise.all([home.close(), simulation.close()]));

it('creates, checks and upgrades a simulated cluster', async () => {
  const spec = { ...(await simulation.addCluster('small', { nodes: 5 })), kubernetes_version: 'v1.33.4' };
  await home.succeeded(home.client.apply('small', { spec }));
  await simulation.takeCounts('small');

  expect((await home.succeeded(home.client.plan('small', spec))).plan).toMatchObject({
    hosts: [],
    addons: [],
    hasChanges: false,
  });
  const { hosts } = await simulation.takeCounts('small');
  expect(hosts.w1).toMatchObject({ connections: 1, roundTrips: 1, writes: 0 });

  await home.succeeded(home.client.apply('small', { spec: { ...spec, kubernetes_version: 'v1.34.3' } }));
  expect(Object.values(await simulation.kubeletVersions('small'))).toEqual(Array(5).fill('v1.34.3'));

  await simulation.set('small', 'w2', 'refusing');
  const { failure } = await home.ended(home.client.plan('small', { ...spec, kubernetes_version: 'v1.34.3' }));
  expect(failure?.message).toMatch(/^w2 .*unreachable/);
});
