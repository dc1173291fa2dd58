import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { rebuildHost } from '../../infra/lab/index.ts';
import {
  confirming,
  readSecret,
  restore,
  rotate,
  setSecret,
  trustRebuilt,
  tryRestore,
} from '../support/cluster/operations.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const FOLDER = '/var/lib/keelson/snapshots';

describeInLab('backups in the home', { controlPlanes: 1, workers: 0 }, (world) => {
  let firstKey;
  const status = async () => succeeded(await world.me.keelson('status', 'lab'));
  const takeKey = async () => succeeded(await world.me.keelson('snapshot', 'key', 'lab'));
  const parts = () =>
    readdirSync(world.me.home.blobs)
      .filter((name) => name.startsWith('snapshots'))
      .map((name) => join(world.me.home.blobs, name));

  it('begin with the first up, which says to keep the key', async () => {
    const { me } = world;
    const up = await me.tryUp();
    succeeded(up);
    expect(up.stderr).toContain("Run 'keelson snapshot key lab'");
    expect(await status()).toMatch(
      /^Backups: the newest seen is \S+_c1, \d minutes? old \(c1, this home\)$/m,
    );
    firstKey = await takeKey();
    expect(await status()).not.toContain('RecoveryKeyNotTaken');
  });

  it("take a timer's backup from the schedule", async () => {
    const { me } = world;
    const often = (spec) =>
      Object.assign(spec, {
        reconcile: { interval: '10s' },
        services: { ...spec.services, etcd: { creation: '5s' } },
      });
    succeeded(await me.tryUp(often));
    const before = (await me.json('status', 'lab')).backups.inHome;
    const server = me.start('serve', '--tick', '2s');
    await eventually(() => expect(server.seen.stderr).toContain('Serving'));
    await eventually(async () => {
      const { backups } = await me.json('status', 'lab');
      expect(backups.inHome.savedAt > before.savedAt).toBe(true);
    }, 60_000);
    await me.up();
    server.child.kill();
    await server.done;
  });

  it('go under a rotated key with no restart', async () => {
    const { me } = world;
    await setSecret(me, 'kept');
    // Enough that does not compress for the backup to have several parts.
    for (const name of ['a', 'b', 'c', 'd']) {
      const path = me.write(name, randomBytes(900_000));
      await me.kubectl('create', 'secret', 'generic', name, `--from-file=${path}`);
    }
    succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'old-key'));
    const macKey = () => on('c1', 'grep ^mac_key= /etc/keelson/keelson-backup/backup.sh');
    const before = await macKey();
    expect(await restartedDuring(['c1'], () => rotate(me, 'recovery-key'))).toEqual([]);
    expect(await macKey()).not.toBe(before);
    expect(await status()).toContain('RecoveryKeyNotTaken');
    await me.expectNoChanges();
    await setSecret(me, 'later');
    succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'new-key'));
  });

  it('open for a new home with the newest key, and not with an earlier one', async () => {
    const { me } = world;
    const heir = world.newOperator(me.spec);
    heir.env.KEELSON_RECOVERY_KEY = firstKey;
    expect((await tryRestore(heir, 'new-key', ...heir.file())).stderr).toContain(
      'the newest if it was rotated',
    );
    heir.env.KEELSON_RECOVERY_KEY = await takeKey();
    expect((await tryRestore(heir, 'old-key', ...heir.file())).stderr).toContain('--confirm cluster/lab@0');
  });

  it('restore a cluster whose only disk is lost, from before the rotation, and refuse a damaged copy', async () => {
    const { me } = world;
    await rebuildHost('c1');
    await trustRebuilt(me, 'c1');
    expect(succeeded(await me.keelson('snapshot', 'list', 'lab'))).toMatch(/^old-key .* MiB +this home$/m);

    const kept = parts()
      .filter((path) => path.endsWith('%2F1'))
      .map((path) => [path, readFileSync(path)]);
    expect(kept).toHaveLength(2);
    for (const [path, part] of kept) writeFileSync(path, Buffer.from(part).fill(0, 100, 200));
    expect((await tryRestore(me, 'latest', ...(await confirming(me, 'cluster/lab')))).stderr).toContain(
      'copy of new-key cannot be read',
    );
    for (const [path, part] of kept) writeFileSync(path, part);

    expect(await restore(me, 'old-key')).toContain('old-key, from this home');
    expect(await readSecret(me)).toBe('kept');
    expect(await me.readyNodes()).toEqual(['c1']);
    expect(await on('c1', `ls -A ${FOLDER}`)).not.toContain('incoming');
    await me.expectNoChanges();
  });

  it('go with the cluster', async () => {
    succeeded(await world.me.keelson('destroy', 'lab', '--yes'));
    expect(parts()).toEqual([]);
  });
});
