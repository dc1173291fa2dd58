import { afterAll, beforeAll, expect, it } from 'vitest';
import { conclude } from '../../../functions/runtime/conclude.ts';
import { healthOf } from '../../support/fixtures.ts';
import { specAt, TestHome } from '../../support/home.ts';
import { closedPort } from '../../support/loopback.ts';

let home: TestHome;
let spec;

beforeAll(async () => {
  home = await TestHome.open();
  spec = specAt(await closedPort());
});
afterAll(() => home.close());

const readyOf = async (name) => (await home.client.status(name)).conditions[0];

async function endRun(name, fields, outcome) {
  await conclude(home.services, { ...(await home.seedLockHolder(name)), ...fields }, outcome);
  return home.cluster(name);
}

it('looks beside a run that holds the lock, and stores that a host could not be seen', async () => {
  await home.seed('busy', spec);
  const holder = await home.seedLockHolder('busy');

  expect(await home.ended(await home.client.check('busy'))).toMatchObject({ status: 'SUCCEEDED' });

  expect(await readyOf('busy')).toMatchObject({ status: 'Unknown', reason: 'NotObserved' });
  expect((await home.cluster('busy')).lock.runId).toBe(holder.id);
});

it('no longer says Ready after a reconcile that could not reach a host', async () => {
  await home.seed('off', spec);

  expect(await home.ended(await home.client.reconcile('off'))).toMatchObject({ status: 'FAILED' });

  expect(await readyOf('off')).toMatchObject({
    status: 'Unknown',
    message: expect.stringContaining('unreachable'),
  });
});

it('keeps the later of two looks, in whichever order they are stored', async () => {
  const cluster = await home.seed('raced', spec, { health: undefined });
  const [earlier, later] = [2000, 1000].map((ms) => new Date(Date.now() - ms).toISOString());

  await home.store.clusters.recordHealth(cluster, healthOf(false, '', later));
  await home.store.clusters.recordHealth(cluster, healthOf(true, '', earlier));

  expect(await readyOf('raced')).toMatchObject({ status: 'False', observedAt: later });
});

it('doubts its health once a change has failed part-way, and not once one was refused', async () => {
  await home.seed('half', spec);
  const failed = { status: 'FAILED', failure: { step: 'Provision etcd', message: '' } };

  await endRun('half', {}, failed);
  expect(await readyOf('half')).toMatchObject({ status: 'True' });
  await endRun('half', { generation: 1 }, failed);
  expect(await readyOf('half')).toMatchObject({ status: 'Unknown' });
});

it.for(['configure', 'retire'])('lets %s clear nothing that it never looked at', async (operation) => {
  const found = {
    repairHalt: 'halted',
    repairCounts: [{ subject: 'n1: kubelet', count: 3, at: 1 }],
    drift: { since: 'then', count: 1, items: ['n1: kubelet'] },
    warnings: [{ kind: 'DiskLow', message: '' }],
    failure: { step: 'Check', message: 'off' },
    nextCheckAt: 1,
  };
  await home.seed(operation, spec, found);

  expect(await endRun(operation, { operation }, { status: 'SUCCEEDED' })).toMatchObject(found);

  await endRun(operation, { operation }, { status: 'FAILED', failure: { message: 'its own' } });
  expect((await endRun(operation, { operation }, { status: 'SUCCEEDED' })).failure).toBeUndefined();
  expect(await endRun(operation, {}, { status: 'SUCCEEDED' })).not.toHaveProperty('repairHalt');
});
