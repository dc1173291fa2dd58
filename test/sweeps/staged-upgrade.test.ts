// Three clusters of one host each, in one home.

import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { powerOff, powerOn, publishKubernetes } from '../../infra/lab/index.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const [OLDEST, FROM, TO] = ['1.32.3', '1.33.4', '1.34.3'];
const HOSTS = { canary: 'c1', north: 'c2', south: 'c3' };
const NAMES = Object.keys(HOSTS);

describeInLab(
  'a fleet of three clusters',
  { controlPlanes: 3, workers: 0, kubernetesVersion: OLDEST },
  (world) => {
    const kubectl = (name, ...args) =>
      world.me.kubectl(`--kubeconfig=${world.me.directory}/${name}.kubeconfig`, ...args);
    const versions = () =>
      Promise.all(NAMES.map((name) => kubectl(name, 'get', 'nodes', '-o=jsonpath={..kubeletVersion}')));
    const upgrade = (to, ...flags) =>
      world.me.keelson(
        'fleet',
        'upgrade',
        '--to',
        to,
        '-l',
        'env=prod',
        '--waves',
        'ring=canary',
        '2',
        '--yes',
        ...flags,
      );

    function writeSites(canary = {}) {
      const { me, lab } = world;
      const { cluster_name, nodes, ...base } = me.spec;
      me.write(
        'base.yml',
        stringify({
          ...base,
          labels: { env: 'prod' },
          node_groups: { small: { labels: { size: 'small' }, kubelet: { extra_args: { 'max-pods': 50 } } } },
        }),
      );
      for (const [name, host] of Object.entries(HOSTS)) {
        const own = {
          cluster_name: name,
          nodes: nodes
            .filter((node) => node.hostname_override === host)
            .map((node) => ({ ...node, groups: name === 'north' ? ['small'] : [] })),
        };
        const job = {
          image: lab.images.busybox,
          command: [
            'sh',
            '-c',
            'echo "$KEELSON_MOMENT $KEELSON_NODE"; nslookup kubernetes.default.svc.cluster.local',
          ],
        };
        const gates = [
          { name: 'dns', job },
          { name: 'coredns', namespace: 'kube-system', ready: 'deployment/coredns' },
        ];
        const extra = name === 'canary' && {
          labels: { ring: 'canary' },
          upgrade_strategy: { gates },
          ...canary,
        };
        me.write(`${name}.yml`, stringify({ extends: ['base.yml'], ...own, ...extra }));
      }
      return ['-f', me.directory];
    }

    it('is built from a folder of specs', async () => {
      const { me } = world;
      for (const version of [FROM, TO]) await publishKubernetes(version);

      succeeded(await me.keelson('fleet', 'apply', ...writeSites(), '--waves', '3', '--yes'));

      for (const name of NAMES)
        succeeded(await me.keelson('kubeconfig', name, '--output', `${me.directory}/${name}.kubeconfig`));
      expect(await versions()).toEqual(Array(3).fill(`v${OLDEST}`));
      const sizeOf = (name) => kubectl(name, 'get', 'nodes', '-o=jsonpath={..capacity.pods} {..labels.size}');
      expect([await sizeOf('north'), await sizeOf('south')]).toEqual(['50 small', '110']);
    });

    it('goes up a minor in waves, with a soak and an approval, and the site that was offline catches up', async () => {
      const { me } = world;
      const first = await upgrade(FROM, '--soak', '20s', '--approve-after', '1');
      console.info(first.stderr, first.stdout);
      const [, id] = /fleet approve (\S+)'/.exec(first.stdout) ?? [];
      expect([first.code, await versions()], first.stderr).toEqual([
        2,
        [`v${FROM}`, `v${OLDEST}`, `v${OLDEST}`],
      ]);
      expect(await kubectl('canary', 'get', 'events', '--field-selector=reason=Completed')).toContain(
        'keelson-gate-',
      );
      expect(await kubectl('canary', 'get', 'jobs', '-o=name')).toBe('');

      await powerOff('c3');
      const second = await me.keelson('fleet', 'approve', id);
      console.info(second.stderr, second.stdout);
      expect([second.code, second.stderr]).toEqual([
        2,
        expect.stringMatching(/south Waiting: It is not healthy[\s\S]*north Passed/),
      ]);

      await powerOn('c3');
      await eventually(async () => succeeded(await me.keelson('status', 'south', '--check')));
      await eventually(async () => expect(await stopEngine(me.home)).toBe(true));
      const server = me.start('serve', '--tick', '5s');
      await eventually(() => expect(server.seen.stderr).toContain('Serving'));
      await eventually(
        async () => expect((await me.json('fleet', 'show', id)).state).toBe('Succeeded'),
        400_000,
      ).finally(() => server.child.kill());
      await server.done;

      expect(await versions()).toEqual(Array(3).fill(`v${FROM}`));
      const { code, stdout } = await me.keelson('fleet', 'plan', ...writeSites());
      expect(
        [code, stdout.split(`Change kubernetes_version from v${OLDEST} to v${FROM}`).length - 1],
        stdout,
      ).toEqual([0, 3]);
    });

    it("names an API in use that the next minor removes, from a real API server's metrics", async () => {
      const { me } = world;
      const api = 'admissionregistration.k8s.io/v1beta1';
      const services = { 'kube-api': { extra_args: { 'runtime-config': `${api}=true` } } };
      const file = ['-f', me.write('.beta.yml', stringify({ extends: ['north.yml'], services }))];
      succeeded(await me.keelson('up', '--yes', ...file));
      expect((await me.keelson('plan', ...file)).stdout).not.toContain('RemovedApiInUse');

      await kubectl('north', 'get', `--raw=/apis/${api}/validatingadmissionpolicies`);

      expect((await me.keelson('plan', ...file)).stdout).toMatch(
        new RegExp(`1.34 removes .*: validatingadmissionpolicies in ${api}`),
      );
      succeeded(await me.keelson('up', '--yes', '-f', `${me.directory}/north.yml`));
    });

    it('halts at a gate that fails on the canary, shows what it printed, and touches no other cluster', async () => {
      const { me, lab } = world;
      await kubectl(
        'canary',
        'create',
        'cronjob',
        'storage',
        `--image=${lab.images.busybox}`,
        '--schedule=0 0 1 1 *',
        '--',
        'sh',
        '-c',
        'echo "3 replicas degraded $KEELSON_MOMENT $KEELSON_NODE"; exit 1',
      );
      const gates = [{ name: 'storage', job: { from_cron_job: 'storage' }, timeout: '20s' }];
      succeeded(await me.keelson('fleet', 'apply', ...writeSites({ upgrade_strategy: { gates } }), '--yes'));
      const traces = () =>
        Promise.all(
          ['north', 'south'].flatMap((name) => [
            me.json('executions', name),
            on(HOSTS[name], 'cat /var/lib/keelson/epoch'),
          ]),
        );
      const before = await traces();
      let result;

      const restarted = await restartedDuring(Object.values(HOSTS), async () => {
        result = await upgrade(TO);
      });

      console.info(result.stderr);
      expect([result.code, restarted, await traces()]).toEqual([1, [], before]);
      expect(result.stderr).toMatch(
        /The gate "storage" did not pass[\s\S]*3 replicas degraded before c1[\s\S]*nothing to take back/,
      );
      expect(await versions()).toEqual(Array(3).fill(`v${FROM}`));
      expect((await me.json('status', 'canary')).kubernetesVersion).toBe(`v${FROM}`);
    });
  },
);
