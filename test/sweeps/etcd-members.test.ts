import { expect, it } from 'vitest';
import { runningEngine } from '../../infra/embedded/launcher.ts';
import { powerOff, powerOn, rebuildHost } from '../../infra/lab/index.ts';
import { confirming, etcdctl, readSecret, setSecret, trustRebuilt } from '../support/cluster/operations.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

describeInLab("changing etcd's members", { controlPlanes: 3, workers: 1 }, (world) => {
  let nodes;
  const use = (...names) => {
    world.me.spec.nodes = structuredClone(names.map((name) => nodes[name]));
  };

  /** The names of the voting members, as the one on `host` lists them. */
  async function members(host = 'c1') {
    const list = await etcdctl(host, 'member list');
    return list
      .split('\n')
      .map((line) => line.replace(/^\w+, started, etcd-(\w+), .*, false$/, '$1'))
      .sort();
  }

  async function expectData(host) {
    expect(await readSecret(world.me, `--server=https://${world.addressOf(host)}:6443`)).toBe('kept');
  }

  it('grows from one control plane to three, across a crash, with nothing restarted on the first', async () => {
    const { me } = world;
    nodes = Object.fromEntries(me.spec.nodes.map((node) => [node.hostname_override, node]));
    use('c1', 'w1');
    await me.up();
    await setSecret(me, 'kept');

    use('c1', 'c2', 'c3', 'w1');
    expect((await me.keelson('plan', ...me.file())).stdout).toContain('Waves of etcd: c2, then c3');
    const restarted = await restartedDuring(['c1', 'w1'], async () => {
      const { id } = await me.json('up', '--yes', '--no-wait', ...me.file());
      await eventually(() => on('c2', 'test -e /var/lib/keelson/etcd-join'));
      process.kill((await runningEngine(me.home)).pid, 'SIGKILL');
      succeeded(await me.keelson('cancel', 'lab', id));
      await me.up();
    });
    expect(restarted).toEqual([]);
    expect(await members()).toEqual(['c1', 'c2', 'c3']);
    await expectData('c3');
    await me.expectNoChanges();
  });

  it('replaces a rebuilt host on its old address, only when that is confirmed', async () => {
    const { me } = world;
    await rebuildHost('c2');
    expect((await me.tryUp()).stderr).toContain('host key has changed');
    await trustRebuilt(me, 'c2');
    expect((await me.tryUp()).stderr).toContain('--confirm etcd/c2@');
    await on('c2', 'test ! -e /var/lib/etcd');
    expect(
      await restartedDuring(['c1', 'c3'], async () => me.up(...(await confirming(world.me, 'etcd/c2')))),
    ).toEqual([]);
    expect(await members('c2')).toEqual(['c1', 'c2', 'c3']);
    await expectData('c2');
  });

  it('refuses a change without quorum', async () => {
    await Promise.all(['c2', 'c3'].map((host) => on(host, 'systemctl stop etcd')));
    use('c1', 'w1');
    expect((await world.me.tryUp(undefined, ...(await confirming(world.me, 'c2', 'c3')))).stderr).toContain(
      'has no quorum',
    );
    succeeded(await world.me.keelson('reconcile', 'lab'));
  });

  it('removes a dead member through a healthy one, and has another host take its place', async () => {
    const { me } = world;
    await powerOff('c3');
    nodes.w1.role = ['etcd', 'worker'];
    use('c1', 'c2', 'w1');
    const result = await me.tryUp(undefined, ...(await confirming(world.me, 'c3')));
    succeeded(result);
    expect(result.stderr).toMatch(/Remove node c3 +NOT cleaned/);
    expect(await members('w1')).toEqual(['c1', 'c2', 'w1']);
    await powerOn('c3');
    await me.expectNoChanges();
  });

  it('shrinks to one control plane that was no founder, with all data', async () => {
    const { me } = world;
    nodes.w1.role = ['worker'];
    use('c2', 'w1');
    await me.up(...(await confirming(world.me, 'c1', 'etcd/w1')));
    expect(await members('c2')).toEqual(['c2']);
    await on('w1', 'test ! -e /var/lib/etcd/member -a ! -e /etc/keelson/etcd');
    await on('c2', 'systemctl restart etcd');
    await eventually(() => expectData('c2'));
    await me.expectNoChanges();
  });
});
