// On simulated hosts, with each history made to look long. test/sweeps/large-cluster.test.ts has one that is.
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { TransientError } from '../../shared/base/errors.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';

let simulation: Simulation;
let home: BenchHome;

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open();
  await home.succeeded(
    home.client.apply('shop', { spec: await simulation.addCluster('shop', { nodes: 4 }) }),
  );
});
afterEach(() => void vi.restoreAllMocks());
afterAll(() => Promise.all([home.close(), simulation.close()]));

function lengthenHistories() {
  vi.spyOn(home.runtime.services.workflows, 'history').mockResolvedValue({ items: [{ id: 20_000 }] });
}

it('goes through each stage once, in an execution of its own, even if a hand-over is cut off', async () => {
  lengthenHistories();
  const { workflows } = home.runtime.services;
  const started = await home.client.rotate('shop', { kind: 'ca' });
  vi.spyOn(workflows, 'start').mockRejectedValueOnce(new TransientError({ cause: 'Cut off.' }));

  const { executionArn } = await home.succeeded(started);

  const stages = (await home.client.progress('shop', started.id)).filter(
    ({ step, state }) => step === 'Advance rotation' && state === 'done',
  );
  expect(stages.map(({ message }) => message)).toEqual([
    'checking every host first',
    'the new key becomes trusted',
    'the new key comes into use',
    'the new key is in use, and the old one is still trusted',
  ]);
  expect(executionArn).toBe(`${started.executionArn}-4`);
  expect(home.runtime.engine.describe(started.executionArn).status).toBe('SUCCEEDED');
  expect((await home.client.status('shop')).activeExecution).toBeUndefined();
});

it('keeps the lock for a successor, which a cancel then stops', async () => {
  lengthenHistories();
  const started = await home.client.rotate('shop', { kind: 'ca', finish: true, force: true });
  const { engine } = home.runtime;
  const { rotate } = STEP_HANDLERS;
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  vi.spyOn(STEP_HANDLERS, 'rotate').mockImplementation(async (event, services) => {
    if ((await home.client.execution('shop', started.id)).executionArn !== started.executionArn) await held;
    return rotate(event, services);
  });
  await expect
    .poll(() => engine.describe(started.executionArn).status, { timeout: 60_000 })
    .toBe('SUCCEEDED');

  const other = await home.client.destroy('shop');
  const states = async () => (await home.client.progress('shop', other.id)).map(({ state }) => state);
  await expect.poll(states, { timeout: 60_000 }).toContain('waiting');
  await home.client.cancel('shop', other.id);
  const { executionArn } = await home.client.cancel('shop', started.id);
  release();

  expect([executionArn, engine.describe(executionArn).status]).toEqual([
    `${started.executionArn}-2`,
    'ABORTED',
  ]);
});
