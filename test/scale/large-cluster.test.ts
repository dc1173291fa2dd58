// On simulated hosts, and small, so as to be quick. test/sweeps/large-cluster.test.ts has the full size.
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { embedded } from '../../bench/large-cluster/placement.ts';
import { openTrial, type Stage } from '../../bench/large-cluster/trial.ts';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { StepContext } from '../../functions/runtime/step-context.ts';
import { expectWithinLimits } from './limits.ts';

const NODES = 12;

let stage: Stage;

beforeAll(async () => {
  const home = await BenchHome.open();
  stage = { simulation: new Simulation(), home, placement: embedded(home) };
});

afterAll(() => Promise.all([stage.home.close(), stage.simulation.close()]));

it('creates and upgrades within the counts, and reads no plan to upgrade a worker', async () => {
  const run = await openTrial(stage, 'counted', NODES);
  expectWithinLimits(await run('create'), NODES);

  const plan = vi.spyOn(StepContext.prototype, 'plan');
  const upgrade = await run('upgrade');
  const readers = (plan.mock.contexts as StepContext[]).map(({ title }) => title);
  plan.mockRestore();

  expectWithinLimits(upgrade, NODES);
  expect(upgrade.mostCordoned).toBe(1);
  expect(readers).toContain('Issue certificates');
  expect(readers).not.toContain('Provision worker');
});
