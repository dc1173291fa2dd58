import { expect, it } from 'vitest';
import { publishKubernetes, publishRelease } from '../../infra/lab/index.ts';
import { readSecret, restore, setSecret } from '../support/cluster/operations.ts';
import { underTraffic, website } from '../support/cluster/traffic.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on } from '../support/lab.ts';

const HOSTS = ['c1', 'c2', 'c3', 'w1', 'w2'];
const FROM = { kubernetes: '1.33.4', etcd: '3.5.36' };
const TO = { kubernetes: '1.34.3', etcd: '3.6.17' };

describeInLab(
  'an upgrade by one minor',
  { controlPlanes: 3, workers: 2, kubernetesVersion: FROM.kubernetes },
  (world) => {
    const use = ({ kubernetes, etcd }, spec = world.me.spec) => {
      spec.kubernetes_version = `v${kubernetes}`;
      spec.artifacts.versions.etcd = etcd;
    };

    it('is rolled back on a control plane where it fails, and can then be taken back', async () => {
      const { me, lab } = world;
      await publishKubernetes(TO.kubernetes);
      for (const { etcd } of [FROM, TO]) await publishRelease('etcd', etcd);
      use(FROM);
      me.spec.upgrade_strategy = { drain: true };
      await me.up();
      await me.apply(...website(lab.images.busybox));

      const { stderr } = await me.tryUp((spec) => {
        use({ ...TO, etcd: FROM.etcd }, spec);
        spec.services.scheduler = { extra_args: { vmodule: 'no-such-pattern' } };
      });
      expect(stderr).toContain(
        'Rolled back on this host: kube-apiserver, kube-controller-manager, kube-scheduler.',
      );
      await eventually(async () =>
        expect(await me.kubectl('get', '--raw=/version')).toContain(`v${FROM.kubernetes}`),
      );
      expect(await restartedDuring(HOSTS, () => me.up())).toEqual([]);
      await me.expectNoChanges();
    });

    it('loses no acknowledged write, while the workload answers throughout', async () => {
      const { me } = world;
      await setSecret(me, 'before');
      use(TO);
      const execution = await underTraffic(world, 'upgrade', () => me.up());
      expect((await me.kubectl('get', 'nodes')).match(/ Ready .* v1\.34\./g)).toHaveLength(5);
      expect(await on('c3', 'readlink /proc/$(systemctl show -P MainPID etcd)/exe')).toContain(TO.etcd);
      await on(execution.plan.snapshotOn, 'test -s /var/lib/keelson/snapshots/generation-3.backup');
      await me.expectNoChanges();
      expect((await me.tryUp((spec) => use(FROM, spec))).stderr).toContain('cannot be downgraded');
    });

    it('is undone by restoring the snapshot that it saved first', async () => {
      const { me } = world;
      await setSecret(me, 'after');
      use(FROM);
      await restore(me, 'generation-3', ...me.file());
      await eventually(async () =>
        expect((await me.kubectl('get', 'nodes')).match(/ Ready .* v1\.33\./g)).toHaveLength(5),
      );
      expect(await readSecret(me)).toBe('before');
      await me.expectNoChanges();
    });
  },
);
