// On simulated hosts, which count what a plan or a reconcile asks of them.
import { afterAll, beforeAll, expect, it } from 'vitest';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';

let simulation: Simulation;
let home: BenchHome;
let spec;
let built;

const countsDuring = async (start) => {
  await simulation.takeCounts('five');
  const execution = await home.succeeded(start());
  return { execution, hosts: (await simulation.takeCounts('five')).hosts };
};

const restartedAmong = (hosts) => Object.keys(hosts).filter((name) => hosts[name].kubeletStarts > 0);

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open();
  spec = await simulation.addCluster('five', { nodes: 6 });
  built = { ...spec, nodes: spec.nodes.slice(0, 5) };
  await home.succeeded(home.client.apply('five', { spec: built }));
});

afterAll(() => Promise.all([home.close(), simulation.close()]));

it('plans no change with one round trip to a worker, and writes nothing there', async () => {
  const { execution, hosts } = await countsDuring(() => home.client.plan('five', built));

  expect(execution.plan).toMatchObject({ hosts: [], addons: [], hasChanges: false });
  expect(hosts.w1).toMatchObject({ connections: 1, roundTrips: 1, writes: 0 });
});

it('finds no drift with one connection and one script for each host, and writes to none', async () => {
  const { execution, hosts } = await countsDuring(() => home.client.reconcile('five'));

  expect(execution.plan).toMatchObject({ hasChanges: false });
  for (const name of ['c1', 'c2', 'c3', 'w1', 'w2'])
    expect(hosts[name], name).toMatchObject({ connections: 1, scripts: 1, writes: 0 });
  for (const name of ['c2', 'c3', 'w1', 'w2']) expect(hosts[name].roundTrips, name).toBeLessThanOrEqual(2);
  // The first control plane also carries the calls to Kubernetes.
  expect(hosts.c1.requests).toBeLessThanOrEqual(34);
  expect(hosts.c1.tunnels).toBeLessThanOrEqual(9);
});

it('goes on to repair what has drifted', async () => {
  await simulation.stopUnit('five', 'w2', 'kubelet');

  const { hosts } = await countsDuring(() => home.client.reconcile('five'));

  expect(restartedAmong(hosts)).toEqual(['w2']);
});

it('adds a worker without starting a kubelet on any other host', async () => {
  const { hosts } = await countsDuring(() => home.client.apply('five', { spec }));

  expect(restartedAmong(hosts)).toEqual(['w3']);
});
