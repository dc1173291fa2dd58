import { afterEach, beforeEach, expect, it } from 'vitest';
import { formatRepair } from '../../../cli/status/format-status.ts';
import { stateMachineArn } from '../../../infra/embedded/interpreter/engine.ts';
import { eventually, recordOf, specAt, TestHome } from '../../support/home.ts';
import { closedPort, silentPort } from '../../support/loopback.ts';

const spec = specAt(await closedPort());
let home: TestHome;
beforeEach(async () => {
  home = await TestHome.open();
});
afterEach(() => home.close());

async function tick(): Promise<void> {
  const { engine } = home.runtime;
  const { executionArn } = engine.start(stateMachineArn('reconcile'));
  await eventually(() => expect(engine.describe(executionArn).status).toBe('SUCCEEDED'));
}

it('checks only the clusters that are due, and starts no repair on one that it cannot reach', async () => {
  await home.seed('due', spec);
  const others = [
    await home.seed('later', spec, { nextCheckAt: Date.now() + 3_600_000 }),
    await home.seed('partial', spec, { generation: 2 }),
    await home.seed('by-policy', spec, { repairPolicy: 'suspended' }),
    await home.seed('exported', spec, { lifecycle: 'exported', exportedAt: 'earlier' }),
  ];

  await tick();

  expect((await home.client.status('due')).conditions).toMatchObject([
    { type: 'Ready', status: 'Unknown', reason: 'NotObserved' },
    { type: 'Reconciling', status: 'False' },
    { type: 'Stalled', reason: 'CheckFailed', message: expect.stringContaining('unreachable') },
  ]);
  expect(await home.client.executions('due')).toEqual([]);
  for (const cluster of others) expect(await home.cluster(cluster.name)).toEqual(cluster);
});

it('checks a cluster while one in its batch hangs and another has lost its state', async () => {
  const { endpoint, dialled, hangUp } = await silentPort();
  await home.store.stateOf(await home.seed('a-broken', spec)).deleteAll();
  await home.seed('b-hanging', specAt(endpoint));
  await home.seed('c-prompt', spec);

  const ticking = tick();
  await dialled;
  await eventually(async () => expect((await home.cluster('c-prompt')).failure).toBeDefined());
  expect((await home.cluster('b-hanging')).failure).toBeUndefined();

  hangUp();
  await ticking;
  expect((await home.cluster('a-broken')).troubledChecks).toBe(1);
});

it('backs off from a cluster that keeps failing', async () => {
  await home.seed('ailing', spec, { troubledChecks: 2, checkSeconds: 1000 });
  const before = Date.now();
  await tick();
  await tick();
  const { troubledChecks, nextCheckAt } = await home.cluster('ailing');
  expect(troubledChecks).toBe(3);
  expect(nextCheckAt).toBeGreaterThanOrEqual(before + 3_900_000);
});

it("frees a lock whose execution is gone, and leaves a running one's alone", async () => {
  const abandoned = await home.seedLockHolder('abandoned');
  const { endpoint, dialled, hangUp } = await silentPort();
  const running = await home.client.apply('working', { spec: specAt(endpoint) });
  await dialled;

  await tick();

  expect((await home.cluster('abandoned')).lock).toBeUndefined();
  expect((await home.client.execution('abandoned', abandoned.id)).status).toBe('ABORTED');
  expect((await home.cluster('working')).lock?.runId).toBe(running.id);
  hangUp();
});

it('leaves a suspended cluster alone until it is resumed', async () => {
  await home.seed('edge', spec);
  expect(await home.client.suspend('edge')).toMatchObject({
    state: 'Suspended',
    suspension: { by: 'alice' },
  });
  await tick();
  expect((await home.cluster('edge')).failure).toBeUndefined();
  expect((await home.client.resume('edge')).state).toBe('Active');
  await tick();
  expect((await home.cluster('edge')).failure).toBeDefined();
});

it('does not say, as it resumes repair, that a schedule runs where none does', async () => {
  await home.seed('edge', spec);
  home.runtime.services.isUnattended = true;
  expect(formatRepair(await home.client.resume('edge'))).toContain('only on request');
});

it('keeps every hold that is asked for at once, also while a run has the lock', async () => {
  const state = home.store.stateOf(await home.seed('edge', spec));
  const names = ['n2', 'n3', 'n4'];
  for (const name of names) await state.putNode(recordOf(name));
  await home.seedLockHolder('edge');
  await Promise.all(names.map((name) => home.client.suspend('edge', [name])));
  expect(await home.client.resume('edge', ['n3'])).toMatchObject({
    state: 'Active',
    heldNodes: ['n2', 'n4'],
  });
  await expect(home.client.suspend('edge', ['n9'])).rejects.toThrow('has no node "n9"');
});
