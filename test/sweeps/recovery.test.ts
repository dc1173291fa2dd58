import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { powerOff, powerOn, publishKubernetes } from '../../infra/lab/index.ts';
import {
  confirming,
  loseHome,
  readSecret,
  recover,
  recoveryKeyOf,
  rotate,
  setSecret,
} from '../support/cluster/operations.ts';
import { underTraffic, website } from '../support/cluster/traffic.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];

/** Each container's id, which changes when it restarts. */
const containersOf = (me) =>
  me.kubectl(
    'get',
    'pods',
    '--all-namespaces',
    '-o=jsonpath={.items[*].status.containerStatuses[*].containerID}',
  );

async function expectEmptyPlan(me) {
  expect(succeeded(await me.keelson('plan', ...me.file()))).toContain('No changes');
}

describeInLab(
  'a cluster whose home is lost under traffic',
  { controlPlanes: 3, workers: 2, kubernetesVersion: FROM },
  (world) => {
    const HOSTS = ['c1', 'c2', 'c3', 'w1', 'w2'];

    it('is recovered with its key, and nothing restarts', async () => {
      const { me, lab } = world;
      await me.up();
      await me.apply(...website(lab.images.busybox));
      await setSecret(me, 'kept');
      await me.kubectl('rollout', 'status', 'deployment/web');
      const [key, containers, { id }] = [
        await recoveryKeyOf(me),
        await containersOf(me),
        await me.json('status', 'lab'),
      ];
      await loseHome(me);

      const restarted = await restartedDuring(HOSTS, () =>
        underTraffic(world, 'with-key', async () => console.info(await recover(me, ...key))),
      );

      expect(restarted).toEqual([]);
      expect(await containersOf(me)).toBe(containers);
      expect(await me.json('status', 'lab')).toMatchObject({ id, generation: 1 });
      await expectEmptyPlan(me);
    });

    it('is recovered without it, under two new CAs, and its pods and kubeconfigs go on', async () => {
      const { me } = world;
      const authority = (name) => on('c2', `cat /etc/keelson/kube-apiserver/${name}.crt`);
      const authorities = () => Promise.all(['ca', 'etcd-ca', 'front-proxy-ca'].map(authority));
      const [[kubernetes, etcd, frontProxy], containers] = [await authorities(), await containersOf(me)];
      await loseHome(me);
      // As if its timer had just saved a backup under the lost key.
      await on('c1', 'touch /var/lib/keelson/snapshots/.scheduled');

      const restarted = await restartedDuring(HOSTS, () =>
        underTraffic(world, 'without-key', async () => {
          const output = await recover(me);
          console.info(output);
          expect(output).toMatch(/Keep a backup +copied \S+ to the home/);
        }),
      );

      const expected = /^c\d\/(etcd|kube-(apiserver|controller-manager|scheduler))$|\/kube-proxy$/;
      expect(restarted.filter((unit) => !expected.test(unit))).toEqual([]);
      expect(await containersOf(me)).toBe(containers);
      const now = await authorities();
      expect(now[0]).toBe(kubernetes);
      expect(now[1]).not.toContain(etcd);
      expect(now[2]).not.toContain(frontProxy);
      expect(await readSecret(me)).toBe('kept');
      await expectEmptyPlan(me);
    });

    it('is upgraded afterwards', async () => {
      const { me } = world;
      await publishKubernetes(TO);
      me.spec.kubernetes_version = `v${TO}`;

      await underTraffic(world, 'upgrade', () => me.up());

      expect((await me.kubectl('get', 'nodes')).match(/ Ready .* v1\.34\./g)).toHaveLength(5);
      expect(await readSecret(me)).toBe('kept');
      await expectEmptyPlan(me);
    });

    it('is recovered while a control plane is off, which catches up when it returns', async () => {
      const { me } = world;
      const key = await recoveryKeyOf(me);
      await loseHome(me);
      await powerOff('c3');

      expect((await me.keelson('recover', '--yes', ...me.file(), ...key)).stderr).toContain(
        'add --skip-node c3',
      );
      expect(await recover(me, ...key, '--skip-node', 'c3')).toContain('is recovered, and is not Ready');

      await powerOn('c3');
      await eventually(async () => expect(await me.readyNodes()).toEqual(HOSTS));
      succeeded(await me.keelson('reconcile', 'lab'));
      await expectEmptyPlan(me);
    });
  },
);

describeInLab('a small cluster that changes homes', { controlPlanes: 1, workers: 1 }, (world) => {
  const HOSTS = ['c1', 'w1'];

  async function copyOf(me) {
    const copy = world.newOperator(me.spec);
    await eventually(async () => expect(await stopEngine(me.home)).toBe(true));
    cpSync(me.home.directory, copy.home.directory, {
      recursive: true,
      filter: (path) => path !== me.home.sockets,
    });
    return copy;
  }

  it('is not found on empty hosts', async () => {
    const { me } = world;
    expect((await me.keelson('recover', '--yes', ...me.file())).stderr).toContain("None of the spec's hosts");
    expect(await me.json('list')).toEqual([]);
  });

  it('is recovered from a first up that failed late, and the next up finishes it and replaces the CAs', async () => {
    const { me } = world;
    const failed = await me.tryUp((spec) =>
      Object.assign(spec.services.kubeproxy.extra_args, { vmodule: 'no-such-pattern' }),
    );
    expect(failed.stderr).toContain('kube-proxy keeps exiting');
    await loseHome(me);

    expect(await recover(me)).toContain('Generation 1 was not applied whole');
    const { plan } = await me.up();

    expect(plan.rotations).toEqual([{ kind: 'internal-ca' }]);
    expect(await me.readyNodes()).toEqual(HOSTS);
    await setSecret(me, 'kept');
    await expectEmptyPlan(me);
  });

  it('turns away a copy of its home from before a rotation, however often that tries, until it recovers', async () => {
    const { me } = world;
    const stale = await copyOf(me);
    await rotate(me, 'encryption-key');

    const restarted = await restartedDuring(HOSTS, async () => {
      for (const _ of [1, 2, 3, 4]) expect((await stale.tryUp()).stderr).toContain('older than the host');
      for (const command of [['rotate', 'certificates'], ['destroy']])
        expect((await stale.keelson(...command, 'lab', '--yes')).stderr).toContain('older than the host');
      expect((await stale.keelson('snapshot', 'save', 'lab')).stderr).toContain('A newer run has taken over');
      expect(await recover(stale)).toContain('nothing restarts');
    });

    expect(restarted).toEqual([]);
    expect(await readSecret(me)).toBe('kept');
    await expectEmptyPlan(stale);
    for (const _ of [1, 2]) expect((await me.tryUp()).stderr).toContain('Another home has managed it');
    expect(succeeded(await me.keelson('destroy', 'lab', '--yes', '--force'))).toContain(
      'runs on under another home',
    );
    await recover(me, ...(await recoveryKeyOf(stale)));
  });

  it('asks first, and changes nothing unless the answer is yes', async () => {
    const { me } = world;
    const other = world.newOperator(me.spec);
    const terminal = other.startOnTerminal('recover', ...other.file());
    await eventually(() => expect(terminal.seen.stdout).toContain('Take lab into this home?'));
    terminal.child.stdin.write('n\n');

    expect(await terminal.done).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Nothing was changed'),
    });
    expect(await other.json('list')).toEqual([]);
    await expectEmptyPlan(me);
  });

  it('is run by a pipeline that has no lasting disk', async () => {
    const { me } = world;
    me.env.KEELSON_RECOVERY_KEY = succeeded(await me.keelson('snapshot', 'key', 'lab'));
    const job = async (...removed) => {
      await loseHome(me);
      await recover(me);
      return me.up(...(await confirming(me, ...removed)));
    };
    const [, worker] = me.spec.nodes;

    worker.labels = { tier: 'piped' };
    expect(await restartedDuring(HOSTS, job)).toEqual([]);
    expect(await me.kubectl('get', 'node/w1', '-o=jsonpath={.metadata.labels.tier}')).toBe('piped');

    me.spec.nodes.pop();
    me.spec.nodes[0].role = ['etcd', 'controlplane', 'worker'];
    expect((await job('w1')).plan.removals).toEqual(['w1']);
    await on('w1', 'test ! -e /etc/keelson');

    me.spec.nodes.push(worker);
    await job();
    expect(await me.readyNodes()).toEqual(HOSTS);
    delete me.env.KEELSON_RECOVERY_KEY;
  });

  it('keeps no SSH key on its hosts, and no private key that they do not run with', async () => {
    const text = await on(
      'c1',
      `sed -E 's/.*"open":"([^"]*)".*/\\1/' /var/lib/keelson/recovery | base64 -d | gunzip`,
    );
    const inUse = await on('c1', 'cat /etc/keelson/*/*.key');
    const keys = JSON.stringify(JSON.parse(text)).match(/-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+/g);

    expect(keys.filter((key) => !inUse.includes(JSON.parse(`"${key}"`)))).toEqual([]);
    expect(text).not.toContain('keelson1.');
    expect(await on('c1', 'stat -c %a /var/lib/keelson/recovery')).toBe('600');
    await on('w1', 'test ! -e /var/lib/keelson/recovery');
  });

  it('is recovered from its files where it has no copy, and only by a spec that fits them', async () => {
    const { me } = world;
    await on('c1', 'rm /var/lib/keelson/recovery');
    await loseHome(me);
    const refusal = async (edit) => (await me.keelson('recover', '--yes', ...me.file(edit))).stderr;

    expect(await refusal((spec) => spec.nodes.pop())).toContain('has a node w1');
    expect(await refusal((spec) => (spec.services.kubelet = { cluster_domain: 'other.local' }))).toContain(
      'cluster_domain cannot change',
    );
    expect(await restartedDuring(HOSTS, () => recover(me))).toEqual([]);
    expect((await me.keelson('reconcile', 'lab')).stderr).toContain("run 'keelson up'");

    const { plan } = await me.up();
    expect(plan.hosts.flatMap(({ changes }) => changes.map(({ subject }) => subject))).toEqual([
      'keelson-backup',
    ]);
    expect(await readSecret(me)).toBe('kept');
    await expectEmptyPlan(me);
  });

  it('has its agent report to the new home', async () => {
    const { me } = world;
    me.spec.agent = world.labSpec().agent;
    await me.up();
    const key = await recoveryKeyOf(me);
    await loseHome(me);

    await recover(me, ...key);

    expect((await me.json('status', 'lab')).agent.inventory).toBeDefined();
    await expectEmptyPlan(me);
  });
});
