// On simulated hosts, behind a model of a new account's Lambda: ten calls at once, and functions that lay idle.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { BenchHome } from '../../bench/simulation/home.ts';
import { Simulation } from '../../bench/simulation/simulation.ts';
import { follow } from '../../cli/executions/follow.ts';
import { MAX_HISTORY_EVENTS } from '../../infra/embedded/interpreter/limits.ts';
import { withRetries } from '../../infra/retries.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';

const NODES = 100;
const IDLE_ERRORS = [
  'Lambda.CodeArtifactUserPendingException',
  'Lambda.ResourceConflictException',
  'Lambda.ServiceException',
];
/** From a function's first call. One takes the two minutes that AWS allows, and another outlasts the general retries. */
const WAKING_MS = { inspect: 120_000, etcd: 20_000 };
/** Real hosts are slower, and long enough to starve the API. */
const WORK_MS = { prepare: 10_000, workers: 3000 };

const seen = { inUse: 0, most: 0, errors: new Map() };
let simulation: Simulation;
let home: BenchHome;

function failure(name) {
  seen.errors.set(name, (seen.errors.get(name) ?? 0) + 1);
  return Object.assign(new Error(name), { name });
}

async function inOnePlace(work) {
  if (seen.inUse >= 10) throw failure('Lambda.TooManyRequestsException');
  seen.most = Math.max(seen.most, ++seen.inUse);
  return work().finally(() => seen.inUse--);
}

beforeAll(async () => {
  let woken = 0;
  for (const [name, handler] of Object.entries(STEP_HANDLERS)) {
    let awakeAt;
    STEP_HANDLERS[name] = async (event, services) => {
      awakeAt ??= Date.now() + (WAKING_MS[name] ?? 1000);
      if (Date.now() < awakeAt) throw failure(IDLE_ERRORS[woken++ % IDLE_ERRORS.length]);
      return inOnePlace(() => sleep(WORK_MS[name] ?? 0).then(() => handler(event, services)));
    };
  }
  simulation = new Simulation();
  home = await BenchHome.open();
});
afterAll(() => Promise.all([home.close(), simulation.close()]));

it('builds 100 nodes, and is followed to the end', async () => {
  let turnedAway = 0;
  const gateway = (request) =>
    inOnePlace(() => home.transport(request)).catch(() => {
      turnedAway++;
      return { status: 500, body: '{"error":{"code":"Unavailable","message":"Internal server error"}}' };
    });
  const client = new KeelsonClient(withRetries('home', gateway));

  const started = await client.apply('large', {
    spec: await simulation.addCluster('large', { nodes: NODES }),
  });
  const { status, failure, executionArn } = await follow(client, started);

  expect([status, failure]).toEqual(['SUCCEEDED', undefined]);
  expect(Object.keys(await simulation.kubeletVersions('large'))).toHaveLength(NODES);
  expect([seen.most, [...seen.errors.keys()].sort()]).toEqual([
    10,
    [...IDLE_ERRORS, 'Lambda.TooManyRequestsException'].sort(),
  ]);
  expect(turnedAway).toBeGreaterThan(5);
  expect(home.runtime.engine.history(executionArn).length).toBeLessThan(MAX_HISTORY_EVENTS / 4);
});
