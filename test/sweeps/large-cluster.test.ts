// On simulated hosts: this tests Keelson's steps, and neither its shell scripts nor sshd nor Kubernetes.

import { afterAll, beforeAll, expect, it } from 'vitest';
import { embedded, takeTurns } from '../../bench/large-cluster/placement.ts';
import { openTrial } from '../../bench/large-cluster/trial.ts';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { MAX_HISTORY_EVENTS } from '../../infra/embedded/interpreter/limits.ts';
import { MAX_NODES } from '../../shared/spec/limits.ts';
import { expectWithinLimits, MAX_EVENTS } from '../scale/limits.ts';

let simulation: Simulation;
let home: BenchHome;
let run: Awaited<ReturnType<typeof openTrial>>;

// A busy machine cannot shake hands with every host at once before SSH gives up.
beforeAll(() => takeTurns());

beforeAll(async () => {
  simulation = new Simulation();
  home = await BenchHome.open();
  run = await openTrial({ simulation, home, placement: embedded(home) }, 'large', MAX_NODES);
});

afterAll(() => Promise.all([home.close(), simulation.close()]));

it.each([
  ['create', 0],
  ['upgrade', 50],
  ['upgrade-singly', 1],
] as const)('does %s of 1,000 nodes within the counts, with up to %i cordoned', async (operation, budget) => {
  const figures = await run(operation);

  expectWithinLimits(figures, MAX_NODES);
  expect(figures.mostCordoned).toBeLessThanOrEqual(budget);
});

it('rotates the CA one worker at a time, which one history could not hold', async () => {
  const { engine } = home.runtime;
  const events = [];

  for (const request of [{ kind: 'ca' }, { kind: 'ca', finish: true, force: true }]) {
    const started = await home.client.rotate('large', request);
    const { executionArn } = await home.succeeded(started);
    const parts = Number(executionArn.slice(started.executionArn.length + 1) || 1);
    const arns = Array.from(
      { length: parts },
      (_, at) => started.executionArn + (at > 0 ? `-${at + 1}` : ''),
    );
    events.push(arns.map((arn) => engine.history(arn).length));
  }

  console.log('Events in each execution:', JSON.stringify(events));
  expect(Math.max(...events.flat())).toBeLessThan(MAX_EVENTS);
  expect(events[0].reduce((sum, count) => sum + count)).toBeGreaterThan(MAX_HISTORY_EVENTS);
  expect((await home.client.status('large')).rotation).toBeUndefined();
}, 3_600_000);
