// The way from the last release's default cluster to this one's, a minor at a time.
import { afterEach, expect, it } from 'vitest';
import { labUp } from '../../infra/lab/index.ts';
import { readSecret, setSecret } from '../support/cluster/operations.ts';
import { underTraffic, website } from '../support/cluster/traffic.ts';
import { denyAll } from '../support/cluster/workloads.ts';
import { describeInLab, eventually } from '../support/lab.ts';
import { LAST_RELEASE, withRelease } from './releases.ts';

const SHAPE = { controlPlanes: 3, workers: 2, current: true };
const FROM = '1.34.3';
const STEPS = ['1.35.12', '1.36.8', '1.37.3'];

/** A second website, which a policy closes to everyone. */
function guardedWebsite(image) {
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'guarded' } },
    ...[...website(image), denyAll()].map((item) => ({
      ...item,
      metadata: { ...item.metadata, namespace: 'guarded' },
    })),
  ];
}

function fetchFrom(me, namespace) {
  const fetch = `timeout 5 wget -qO- http://web.${namespace}.svc.cluster.local || echo nothing`;
  return me.kubectl('exec', 'deployment/web', '--', 'sh', '-c', fetch);
}

/** The website that no policy selects still answers, so the silence is the policy's. */
async function expectEnforced(me) {
  await me.kubectl('rollout', 'status', '--namespace=guarded', 'deployment/web');
  await eventually(async () => {
    expect(await fetchFrom(me, 'default')).toBe('hello');
    expect(await fetchFrom(me, 'guarded')).toBe('nothing');
  });
}

async function configMaps(me) {
  return (await me.kubectl('get', 'configmaps', '-o=name')).split('\n');
}

describeInLab(
  `a cluster that release ${LAST_RELEASE} built on ${FROM}`,
  { ...SHAPE, kubernetesVersion: FROM },
  (world) => {
    // The cluster is gone by the time that anyone reads a failure.
    afterEach(async ({ task }) => {
      if (task.result?.state !== 'fail') return;
      const system = (...args) => world.me.tryKubectl('--namespace=kube-system', ...args);
      for (const args of [
        ['get', 'pods,events', '-o=wide'],
        ['logs', '--selector=k8s-app=kube-dns', '--prefix'],
      ])
        console.error((await system(...args)).stdout);
    });

    it('ignores NetworkPolicy, and the first plan names the policy that will start to apply', async () => {
      const { me, lab } = world;
      await withRelease(LAST_RELEASE, world, me, () => me.up());
      await setSecret(me, 'kept');
      await me.apply(...website(lab.images.busybox), ...guardedWebsite(lab.images.busybox));
      await eventually(async () => expect(await fetchFrom(me, 'guarded')).toBe('hello'));

      const { code, stdout } = await me.keelson('plan', ...me.file());

      expect(code).toBe(2);
      expect(stdout).toContain('guarded/deny-all');
    });

    it('is taken on by up under traffic, and enforces the policy from then on', async () => {
      const { me } = world;
      await underTraffic(world, 'first-up', () => me.up());

      await expectEnforced(me);
      await me.expectNoChanges();
    });

    it.each(STEPS)('is upgraded to %s under traffic, and loses no write', async (version) => {
      const { me } = world;
      // This publishes the release, and gives the lab's spec what that minor needs on this machine's kernel.
      await labUp({ ...SHAPE, kubernetesVersion: version });
      me.spec = { ...world.labSpec(), agent: undefined };
      const earlierWrites = await configMaps(me);

      await underTraffic(world, `upgrade-${version}`, () => me.up());

      const kubelets = await me.kubectl(
        'get',
        'nodes',
        '-o=jsonpath={.items[*].status.nodeInfo.kubeletVersion}',
      );
      expect(kubelets.split(' ')).toEqual(Array(5).fill(`v${version}`));
      expect(await me.readyNodes()).toHaveLength(5);
      expect(JSON.parse(await me.kubectl('get', '--raw=/version')).gitVersion).toBe(`v${version}`);
      const stored = new Set(await configMaps(me));
      expect(earlierWrites.filter((name) => !stored.has(name))).toEqual([]);
      expect(await readSecret(me)).toBe('kept');
      await expectEnforced(me);
      await me.expectNoChanges();
    });

    it('lets traffic through again once the policy is deleted', async () => {
      const { me } = world;
      await me.kubectl('delete', '--namespace=guarded', 'networkpolicy/deny-all');
      await eventually(async () => expect(await fetchFrom(me, 'guarded')).toBe('hello'));
    });
  },
);
