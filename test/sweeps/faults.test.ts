// Breaks a running cluster in one way after another, and holds Keelson's word against a probe of the test's own.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, it } from 'vitest';
import { powerOff, powerOn, rebuildHost } from '../../infra/lab/index.ts';
import { confirming, etcdctl, restore, trustRebuilt } from '../support/cluster/operations.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { FAULTS } from './faults.ts';
import { IndependentProbe } from './independent-probe.ts';

const HEARTBEAT_SECONDS = 10;
const QUOTA_BYTES = 48 * 2 ** 20;

describeInLab(
  'a cluster with one fault after another',
  { controlPlanes: 3, workers: 2, current: true },
  (world) => {
    let probe;
    const tally = { mended: 0, named: 0, failedTheProbe: 0 };
    afterAll(() => console.info(JSON.stringify(tally)));

    async function check() {
      const { code, stdout, stderr } = await world.me.keelson('status', 'lab', '--check', '--json');
      expect(stdout, stderr).not.toBe('');
      const { conditions, health } = JSON.parse(stdout);
      const ready = conditions.find(({ type }) => type === 'Ready');
      expect(code).toBe(ready.status === 'True' ? 0 : 1);
      const said = health.flatMap(({ status, message }) => (status === 'True' ? [] : message)).join('\n');
      return { ...ready, said };
    }

    /** What every fault has to show. */
    async function expectNamed({ names, is, heals }) {
      const { result, failedThroughout } = await probe.during(check);
      if (failedThroughout) tally.failedTheProbe++;
      if (heals && result.status === 'True') {
        expect(await probe.passes(), 'the probe, once Keelson has said Ready').toBe(true);
        return result;
      }
      expect(result.status, 'Ready').not.toBe('True');
      expect(result.said).toMatch(names);
      expect(result.said).toContain('Next: ');
      if (is) expect(result.reason).toBe(is);
      return result;
    }

    async function awaitReady() {
      await eventually(async () => expect((await check()).said).toBe(''));
    }

    it('is built, and Ready by every check', async () => {
      const { me, lab } = world;
      me.spec.services.etcd = { extra_args: { 'quota-backend-bytes': String(QUOTA_BYTES) } };
      await me.up();
      probe = new IndependentProbe(me, lab.images.busybox);
      await probe.deploy();

      const { health } = await me.json('status', 'lab', '--check');

      expect(health.map(({ type, reason }) => `${type} ${reason}`)).toEqual(
        ['Etcd', 'API', 'Components', 'Nodes', 'Scheduling', 'Network', 'DNS'].map(
          (type) => `${type} Healthy`,
        ),
      );
    });

    it.each(Object.entries(FAULTS))('%s', async (_, fault) => {
      const { me } = world;
      await fault.cause(me);
      await sleep(fault.lagMs ?? 0);
      let said = '';
      try {
        ({ said } = await expectNamed(fault));
      } finally {
        // Also after a failure, or it would spoil the tests that follow.
        if (fault.undo) await fault.undo(me, said).then(awaitReady);
        else succeeded(await me.keelson('reconcile', 'lab'));
      }
      await probe.awaitPassing();
      tally[fault.undo ? 'named' : 'mended']++;
    });

    it("a member's truncated database, which up replaces once that is confirmed", async () => {
      const { me } = world;
      await on('c2', 'systemctl stop etcd; truncate --size 20000 /var/lib/etcd/member/snap/db');

      const repair = await me.keelson('reconcile', 'lab');

      expect(repair.stderr).toMatch(/c2 .*cannot use its data.*'keelson up' offers to replace/s);
      expect(repair.stderr).not.toMatch(/goroutine|the spec/);
      await expectNamed({ names: /c2 .*cannot use its data.*\n.*keelson up/, is: 'Degraded' });
      expect((await me.tryUp()).stderr).toContain('--confirm etcd/c2@');
      await me.up(...(await confirming(me, 'etcd/c2')));
      expect(await etcdctl('c2', 'member list')).toMatch(/^(\w+, started, .*, false\n?){3}$/);
      expect(await on('c2', 'stat -c %s /var/lib/etcd/member.replaced/snap/db')).not.toBe('');
      await probe.awaitPassing();
      tally.named++;
    });

    it('an etcd that is full, which a higher quota mends', async () => {
      const { me } = world;
      await on('c1', 'head -c 1000000 /dev/zero >/tmp/filler');
      let count = 0;
      let repair;
      // The file grows in steps, so at first there is still room to be made.
      do {
        while (await etcdctl('c1', `put filler-${count++} </tmp/filler`).catch(() => false));
        await expectNamed({ names: /NOSPACE/, is: 'Down' });
        repair = await me.keelson('reconcile', 'lab');
      } while (repair.code === 0 && count < 100);

      expect(repair.stderr).toMatch(/etcd is full.*Raise quota-backend-bytes/s);

      me.spec.services.etcd.extra_args['quota-backend-bytes'] = String(4 * QUOTA_BYTES);
      await me.up();
      await etcdctl('c1', 'del --prefix filler');
      await probe.awaitPassing();
      tally.named++;
    });

    it('a snapshot from before a worker was replaced', async () => {
      const { me } = world;
      const rangeOf = () => me.kubectl('get', 'node/w2', '-o=jsonpath={.spec.podCIDR}');
      const before = await rangeOf();
      succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'earlier'));
      await me.kubectl('delete', 'node/w2');
      // So that the node gets another range.
      await me.apply({
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name: 'between' },
        spec: { podCIDR: before },
      });
      await rebuildHost('w2');
      await trustRebuilt(me, 'w2');
      await me.up();
      expect(await rangeOf()).not.toBe(before);

      await restore(me, 'earlier');

      expect(await rangeOf()).toBe(before);
      expect((await check()).said).toBe('');
      await probe.awaitPassing();
      tally.mended++;
    });

    it.each(['another', 'its own'])(
      'a dead worker shows in list through an agent on %s node',
      async (which) => {
        const { me } = world;
        me.spec.agent = { ...world.labSpec().agent, heartbeat_interval: `${HEARTBEAT_SECONDS}s` };
        await me.up();
        const dead = which === 'its own' ? 'w1' : 'w2';
        const others = ['c1', 'c2', 'c3', 'w2'];
        const { namespace } = (await me.json('status', 'lab')).agent;
        await me.kubectl('cordon', ...others);
        await me.kubectl('delete', 'pods', '--all', `--namespace=${namespace}`);
        await me.kubectl('wait', 'pods', '--all', `--namespace=${namespace}`, '--for=condition=Ready');
        await me.kubectl('uncordon', ...others);
        await powerOff(dead);
        await eventually(async () => expect(await me.readyNodes()).not.toContain(dead));
        const noticedAt = new Date().toISOString();

        const heartbeats = new Set();
        await eventually(async () => {
          const [{ conditions, parts }] = await me.json('list');
          const { observedAt, status } = parts.find(({ type }) => type === 'Agent');
          if (status === 'True' && observedAt > noticedAt) heartbeats.add(observedAt);
          expect(conditions[0].message).toContain(`and not ${dead}`);
        });

        expect(heartbeats.size).toBeLessThanOrEqual(2);
        expect(succeeded(await me.keelson('list'))).toMatch(RegExp(`Degraded.*and not ${dead}`));
        console.info(`An agent on ${which} node: noticed at ${noticedAt}, heartbeats at ${[...heartbeats]}.`);
        await powerOn(dead);
        await awaitReady();
      },
    );
  },
);
