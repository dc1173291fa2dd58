// When the home takes a backup, and what it then says. The hosts are simulated; test/sweeps/home-backups has a real one.
import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { FleetStage } from '../../../../bench/fleet/stage.ts';
import { formatBackups } from '../../../../cli/snapshot/format-backups.ts';
import { sealedKeysOf } from '../../../../shared/operations/backup/transfer.ts';
import { keyThatOpens } from '../../../../shared/pki/recovery-key.ts';

const HOUR_MS = 3_600_000;

let stage: FleetStage;
let client;
let spec;

const succeeded = (started) => stage.home.succeeded(started);
const cluster = () => stage.store.clusters.get('one');
const copies = async () => stage.store.copiesOf(await cluster());
const names = async () => (await (await copies()).whole()).map(({ name }) => name);
const status = () => client.status('one');
const warnings = async () =>
  (await status()).warnings.map(({ kind }) => kind).filter((kind) => !kind.startsWith('Kubernetes'));

async function ageHomeBackup(hours) {
  const savedAt = new Date(Date.now() - hours * HOUR_MS).toISOString();
  await stage.store.clusters.noteBackups(await cluster(), { homeBackup: { name: 'old', savedAt } });
}

/** Returns the executions that the tick started. */
async function tick() {
  const before = await client.executions('one', 100);
  await stage.reschedule(() => 0);
  await stage.tick();
  return (await client.executions('one', 100)).slice(0, -before.length);
}

function fillDisk() {
  const { put } = stage.services.blobs;
  const spy = vi
    .spyOn(stage.services.blobs, 'put')
    .mockImplementation((name, part) =>
      name.startsWith('snapshots/') ? Promise.reject(new Error('no space')) : put(name, part),
    );
  onTestFinished(() => spy.mockRestore());
  return spy;
}

beforeAll(async () => {
  stage = await FleetStage.open();
  client = stage.home.client;
  spec = await stage.simulation.addCluster('one', { nodes: 1 });
});
afterAll(() => stage.close());

it('leaves a backup with the first up and none with the next, and reminds of the key until it is taken', async () => {
  await succeeded(client.apply('one', { spec }));
  await succeeded(client.apply('one', { spec }));

  const [name, ...others] = await names();
  expect(others).toEqual([]);
  expect(formatBackups((await status()).backups, Date.now() + 3.5 * HOUR_MS)).toBe(
    `Backups: the newest seen is ${name}, 3 hours old (c1, this home)`,
  );
  expect(await warnings()).toEqual(['RecoveryKeyNotTaken']);
  await client.snapshots.recoveryKey('one');
  expect(await warnings()).toEqual([]);
});

it("fetches a timer's backup once the home's is an interval old", async () => {
  const name = await stage.simulation.saveBackup('one', 'c1');
  expect(await tick()).toEqual([]);
  expect(formatBackups((await status()).backups, Date.now())).toMatch(
    /is \S+_c1, .* \(c1\); older is .* \(this home\)$/,
  );

  await ageHomeBackup(30);
  expect(await warnings()).toEqual(['HomeBackupStale']);
  expect(await tick()).toMatchObject([
    { operation: 'snapshot', requestedBy: 'schedule', status: 'SUCCEEDED' },
  ]);
  expect([(await names())[0], await warnings(), await tick()]).toEqual([name, [], []]);
});

it('lets a change succeed although its copy fails, and says so until one is made', async () => {
  const full = fillDisk();
  await ageHomeBackup(13);
  await succeeded(client.apply('one', { spec }));
  expect((await status()).warnings[0]).toEqual({
    kind: 'BackupNotCopied',
    message: expect.stringContaining('no space'),
  });
  expect(await tick()).toEqual([]);

  full.mockRestore();
  const { snapshots } = await succeeded(client.snapshots.save('one', 'good'));
  expect(snapshots).toMatchObject([{ name: 'good', hosts: ['c1'], inHome: true }]);
  expect(await warnings()).toEqual([]);
  expect((await stage.home.ended(client.snapshots.save('one', 'good'))).failure.message).toContain(
    'already is',
  );
});

it('saves new backups under a rotated key, restarts no kubelet for it, and reminds again', async () => {
  const old = await client.snapshots.recoveryKey('one');
  await stage.simulation.takeCounts('one');
  await succeeded(client.rotate('one', { kind: 'recovery-key' }));
  expect((await stage.simulation.takeCounts('one')).hosts.c1.kubeletStarts).toBe(0);
  expect((await succeeded(client.plan('one', spec))).plan.hasChanges).toBe(false);
  expect(await warnings()).toEqual(['RecoveryKeyNotTaken']);

  const fresh = await client.snapshots.recoveryKey('one');
  await succeeded(client.snapshots.save('one', 'after'));
  const kept = await copies();
  const [after, before] = await Promise.all((await kept.whole()).map((copy) => sealedKeysOf(kept, copy)));
  expect([keyThatOpens(old, after), keyThatOpens(fresh, after), keyThatOpens(fresh, before)]).toEqual([
    undefined,
    fresh,
    old,
  ]);
});

it("lists the home's backups while no host answers, and deletes them with the cluster", async () => {
  await stage.simulation.set('one', 'c1', 'refusing');
  const { snapshots } = await succeeded(client.snapshots.list('one'));
  expect(snapshots).toMatchObject([{ name: 'after', hosts: [], inHome: true }, { name: 'good' }, {}]);
  expect(formatBackups((await status()).backups, Date.now())).toMatch(/is after, .* \(this home\)$/);

  const kept = await copies();
  await succeeded(client.destroy('one', { force: true }));
  expect([await kept.whole(), readdirSync(stage.home.paths.blobs)]).toEqual([[], []]);
});
