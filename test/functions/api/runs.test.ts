import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import finish from '../../../functions/events/finish.ts';
import { outcomeEventSchema } from '../../../shared/contract/events.ts';
import type { Execution } from '../../../shared/contract/execution.ts';
import { STEP_HANDLERS } from '../../../workflows/workflows.ts';
import { factsOf, generationOf, nodeOf } from '../../support/fixtures.ts';
import { eventually, SSH_KEY, specAt, TestHome } from '../../support/home.ts';
import { closedPort, silentPort } from '../../support/loopback.ts';

const home = await TestHome.open();
const { client, services } = home;
const closed = await closedPort();
const spec = specAt(closed);
afterAll(() => home.close());

/** A converge that holds the lock, and is stuck inspecting its host. */
async function stuckRun(name: string): Promise<{ run: Execution; hangUp(): void }> {
  const { endpoint, dialled, hangUp } = await silentPort();
  const run = await client.apply(name, { spec: specAt(endpoint) });
  await dialled;
  return { run, hangUp };
}

function waitingForLock({ cluster, id }: Execution): Promise<void> {
  return eventually(async () => {
    expect(await client.progress(cluster, id)).toContainEqual(
      expect.objectContaining({ step: 'Lock', state: 'waiting' }),
    );
  });
}

const eventsOf = ({ id }: Execution) => home.events.filter(({ executionId }) => executionId === id);

it('records a failure with its step, host and cause, frees the lock, and announces it once', async () => {
  const execution = await home.ended(client.apply('failing', { spec }));
  await home.idle();

  const message = expect.stringMatching(/^n1 \(127.0.0.2\): It is unreachable.*ECONNREFUSED.*\n {2}Next: /);
  expect(execution).toMatchObject({
    status: 'FAILED',
    requestedBy: 'alice',
    failure: { step: 'Plan', message },
  });
  expect(home.runtime.engine.describe(execution.executionArn)).toMatchObject({
    status: 'FAILED',
    cause: message,
  });
  const status = await client.status('failing');
  expect(status.activeExecution).toBeUndefined();
  expect(status.generation).toBe(0);
  expect(status.conditions).toContainEqual(
    expect.objectContaining({ type: 'Stalled', status: 'True', message }),
  );
  expect(outcomeEventSchema.array().parse(eventsOf(execution))).toMatchObject([
    { cluster: 'failing', operation: 'converge', status: 'FAILED', failure: { message } },
  ]);
});

it("leaves a spec's secrets in no file, log or answer, and discards its draft", async () => {
  const private_registries = [{ url: 'registry.example.com', user: 'ci', password: 'correct-horse' }];
  const execution = await home.ended(
    client.apply('secretive', { spec: specAt(closed, { private_registries }) }),
  );
  await home.idle();

  const files = readdirSync(home.paths.directory, { recursive: true, withFileTypes: true }).filter((f) =>
    f.isFile(),
  );
  const written = files
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
    .join('');
  const all =
    written +
    JSON.stringify([home.log, home.events, execution, await client.progress('secretive', execution.id)]);
  expect(written).toContain('secretive');
  expect(['correct-horse', SSH_KEY.split('\n')[1] ?? ''].filter((secret) => all.includes(secret))).toEqual(
    [],
  );
  const clusterId = (await home.cluster('secretive')).id;
  expect(await home.store.dataOf({ id: execution.id, clusterId }).draft()).toBeUndefined();
});

it('plans without creating a cluster', async () => {
  expect((await home.ended(client.plan('draft', spec))).failure?.message).toContain('unreachable');
  expect(await home.store.clusters.get('draft')).toBeUndefined();
});

it('refuses a change of ranges before it takes the lock', async () => {
  await home.seed('ranges', spec);
  const moved = specAt(closed, { services: { 'kube-controller': { cluster_cidr: '10.50.0.0/16' } } });
  expect((await home.ended(client.apply('ranges', { spec: moved }))).failure?.step).toBe('Validate');
  expect((await home.cluster('ranges')).epoch).toBe(1);
});

it('makes a second run wait for the lock, and take it with a higher epoch', async () => {
  const { run, hangUp } = await stuckRun('queue');
  const second = await client.apply('queue', { spec });
  await waitingForLock(second);
  const { epoch, lock } = await home.cluster('queue');
  expect(lock?.runId).toBe(run.id);

  hangUp();
  expect((await home.ended(second)).failure?.step).toBe('Plan');
  expect((await home.cluster('queue')).epoch).toBeGreaterThan(epoch);
});

it('stops a waiting run whose expected generation has passed meanwhile', async () => {
  const { run, hangUp } = await stuckRun('moved');
  const second = await client.apply('moved', { spec, expectedGeneration: 0 });
  await waitingForLock(second);

  await home.store.clusters.update(await home.cluster('moved'), { generation: 1 });
  await client.cancel('moved', run.id);
  hangUp();

  expect((await home.ended(second)).failure).toMatchObject({
    step: 'Lock',
    message: expect.stringContaining('generation 0 to 1'),
  });
});

it('cancels a run, frees its lock at once, and announces it once', async () => {
  const { run, hangUp } = await stuckRun('cancelled');
  expect(await client.cancel('cancelled', run.id)).toMatchObject({
    status: 'ABORTED',
    failure: { message: 'Cancelled by alice.' },
  });
  expect((await home.cluster('cancelled')).lock).toBeUndefined();
  hangUp();
  await home.idle();
  expect(eventsOf(run)).toMatchObject([{ status: 'ABORTED' }]);
});

it('records a run that was stopped in Step Functions, and lets no redriven step touch a newer run', async () => {
  const old = await stuckRun('redriven');
  home.runtime.engine.stop(old.run.executionArn);
  expect((await home.ended(old.run)).status).toBe('ABORTED');
  await home.seedLockHolder('redriven');
  const before = await home.cluster('redriven');

  const event = { run: { cluster: 'redriven', id: old.run.id }, batch: { label: 'n1', hosts: [0] } };
  const { record, ...steps } = STEP_HANDLERS;
  const ofNoCluster = ['list-due', 'check-clusters', 'advance-rollout', 'release-revision'];
  for (const [, step] of Object.entries(steps).filter(([name]) => !ofNoCluster.includes(name)))
    await expect(step(event, services)).rejects.toThrow(/was stopped, or a newer one/);
  await record(event, services);

  expect(await home.cluster('redriven')).toEqual(before);
  expect((await client.execution('redriven', old.run.id)).status).toBe('ABORTED');
});

it('refuses the steps of a run that lost its lock before its end was recorded', async () => {
  const old = await home.seedLockHolder('overtaken');
  await home.seedLockHolder('overtaken');
  await expect(STEP_HANDLERS['store-spec']({ run: old }, services)).rejects.toThrow(
    'no longer holds the lock',
  );
});

it("records a time-out of a run's own execution, and not of one that copied its input", async () => {
  const run = await home.seedLockHolder('late');
  const detail = { status: 'TIMED_OUT', input: JSON.stringify({ run }) };
  await finish.handler({ detail: { ...detail, executionArn: `${run.executionArn}-copy` } }, services);
  expect((await home.cluster('late')).lock?.runId).toBe(run.id);
  await finish.handler({ detail: { ...detail, executionArn: run.executionArn } }, services);
  expect((await home.cluster('late')).lock).toBeUndefined();
  expect((await client.execution('late', run.id)).status).toBe('TIMED_OUT');
});

it('destroys nothing while a host is unreachable, unless forced', async () => {
  const state = home.store.stateOf(await home.seed('doomed', spec));
  expect((await home.ended(client.destroy('doomed'))).failure?.message).toContain('--force');
  expect((await home.cluster('doomed')).lifecycle).toBeUndefined();
  expect(await state.keys()).toBeDefined();

  const forced = await home.ended(client.destroy('doomed', { force: true }));
  expect(forced.status).toBe('SUCCEEDED');
  expect(JSON.stringify(await client.progress('doomed', forced.id))).toContain('NOT cleaned');
  expect([await home.store.clusters.get('doomed'), await state.keys(), await state.generation()]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

it('does not build on a cluster that is partly destroyed', async () => {
  await home.seed('ruin', spec, { lifecycle: 'destroying' });
  expect((await home.ended(client.apply('ruin', { spec }))).failure?.message).toContain('partly destroyed');
});

it('leaves no node of an unstored generation when storing a spec breaks off', async () => {
  const run = await home.seedLockHolder('broken');
  const data = home.store.dataOf(run);
  const waves = { prepare: [], etcd: [], controlplane: [], node: [] };
  const nothing = { hasChanges: true, hosts: [], waves, addons: [], removals: [], notes: [] };
  await data.putPlan({ ...nothing, cluster: run.cluster, generation: 0, kubernetesVersion: '' });
  await data.putCandidate(generationOf(spec));
  await data.putObservation('n1', { facts: factsOf(nodeOf(spec)), hostKey: 'key', allowsTunnel: true });
  const table = Object.create(services.table);
  table.update = () => Promise.reject(new Error('Cut off.'));

  await expect(STEP_HANDLERS['store-spec']({ run }, { ...services, table })).rejects.toThrow('Cut off.');

  const cluster = await home.cluster(run.cluster);
  const state = home.store.stateOf(cluster);
  expect((await state.nodes()).filter(({ generation }) => generation > cluster.generation)).toEqual([]);
  await STEP_HANDLERS['store-spec']({ run }, services);
  expect([await home.cluster(run.cluster), ...(await state.nodes())]).toMatchObject([
    { generation: 1 },
    { generation: 1 },
  ]);
});
