// What earlier releases stored and built has to work with this one. They are built from the git history.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  readSecret,
  recover,
  recoveryKeyOf,
  restore,
  rotate,
  setSecret,
  tryRestore,
} from '../support/cluster/operations.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, on, succeeded } from '../support/lab.ts';
import { FIRST_RELEASE, LAST_RELEASE, withRelease } from './releases.ts';

const SHAPE = { controlPlanes: 1, workers: 1 };
const HOSTS = ['c1', 'w1'];

for (const commit of [FIRST_RELEASE, LAST_RELEASE]) {
  describeInLab(`a cluster that release ${commit} built`, SHAPE, (world) => {
    const earlier = (operator, action) => withRelease(commit, world, operator, action);

    it('keeps its status and history', async () => {
      const { me } = world;
      const built = await earlier(me, () => me.up());
      const { id, generation } = await earlier(me, () => me.json('status', 'lab'));

      expect(await me.json('status', 'lab')).toMatchObject({ id, generation });
      expect(await me.json('executions', 'lab')).toContainEqual(
        expect.objectContaining({ id: built.id, status: 'SUCCEEDED' }),
      );
    });

    it('is checked, after which that release refuses the home', async () => {
      const { me } = world;
      succeeded(await me.keelson('status', 'lab', '--check'));

      const { code, stderr } = await earlier(me, () => me.keelson('status', 'lab'));
      expect(code).toBe(1);
      expect(stderr).toContain("Keelson's engine did not start");
    });

    it('is neither repaired nor rotated before an up, which would change its hosts', async () => {
      const { me } = world;
      const restarted = await restartedDuring(HOSTS, async () => {
        for (const command of [
          ['reconcile', 'lab'],
          ['rotate', 'certificates', 'lab', '--yes'],
        ]) {
          const { code, stderr } = await me.keelson(...command);
          expect(code).toBe(1);
          expect(stderr).toContain("run 'keelson up'");
        }
      });
      expect(restarted).toEqual([]);
    });

    it('is repaired after one', async () => {
      const { me } = world;
      await me.up();
      const restarted = await restartedDuring(HOSTS, async () => {
        await on('w1', 'systemctl stop kube-proxy');
        succeeded(await me.keelson('reconcile', 'lab'));
      });

      expect(restarted).toEqual(['w1/kube-proxy']);
      await on('w1', 'systemctl is-active kube-proxy');
      succeeded(await me.keelson('destroy', 'lab', '--yes'));
    });

    it('moves to a new home by its export, and has backups there', async () => {
      const [leaver, { me }] = [world.newOperator(), world];
      const file = join(leaver.directory, 'lab.keelson');
      leaver.env = me.env = { KEELSON_PASSPHRASE: 'a passphrase of some length' };
      await earlier(leaver, async () => {
        await leaver.up();
        await setSecret(leaver, 'kept');
        // The first release made no backups.
        if (commit !== FIRST_RELEASE)
          succeeded(await leaver.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
        succeeded(await leaver.keelson('export', 'lab', '--yes', '--output', file));
      });

      const imported = await me.keelson('import', '-f', file);
      succeeded(imported);
      expect(imported.stderr).toContain("run 'keelson up'");
      await me.up();

      await on('c1', 'systemctl is-active keelson-backup.timer');
      expect(await readSecret(me)).toBe('kept');
      await me.expectNoChanges();
    });

    it('is restored and has its keys rotated', async () => {
      const { me } = world;
      if (commit === FIRST_RELEASE)
        succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
      await setSecret(me, 'spoilt');
      await restore(me, 'good');
      await rotate(me, 'encryption-key');

      expect(await readSecret(me)).toBe('kept');
      await me.expectNoChanges();
    });
  });
}

describeInLab(`a backup that release ${LAST_RELEASE} saved`, SHAPE, (world) => {
  it('is restored by a new home, onto hosts as that release left them', async () => {
    const [loser, { me }] = [world.newOperator(), world];
    me.env.KEELSON_RECOVERY_KEY = await withRelease(LAST_RELEASE, world, loser, async () => {
      await loser.up();
      await setSecret(loser, 'kept');
      succeeded(await loser.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
      await setSecret(loser, 'spoilt');
      return succeeded(await loser.keelson('snapshot', 'key', 'lab'));
    });

    succeeded(await tryRestore(me, 'good', ...me.file(), '--confirm', 'cluster/lab@0'));

    expect(await readSecret(loser)).toBe('kept');
    await me.expectNoChanges();
  });
});

describeInLab(`a cluster that release ${LAST_RELEASE} built, and whose home is lost`, SHAPE, (world) => {
  const earlier = (operator, action) => withRelease(LAST_RELEASE, world, operator, action);
  let loser;

  it('is recovered with its key, restarting nothing, and that release is turned away', async () => {
    loser = world.newOperator();
    const finder = world.newOperator();
    const key = await earlier(loser, async () => {
      await loser.up();
      await setSecret(loser, 'kept');
      return recoveryKeyOf(loser);
    });

    const restarted = await restartedDuring(HOSTS, async () => {
      expect(await recover(finder, ...key)).toContain('Every key was found');
      for (const _ of [1, 2, 3])
        expect((await earlier(loser, () => loser.tryUp())).stderr).toContain('Another home has managed it');
    });

    expect(restarted).toEqual([]);
    expect(await readSecret(loser)).toBe('kept');
  });

  it('is recovered without it, and its first up with this release replaces the two CAs', async () => {
    const { me } = world;
    expect(await recover(me)).toContain('The next `up` replaces them');

    expect((await me.up()).plan.rotations).toEqual([{ kind: 'internal-ca' }]);

    expect(await readSecret(loser)).toBe('kept');
    await me.expectNoChanges();
  });
});
