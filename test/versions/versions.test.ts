import { expect, it } from 'vitest';
import { HELD_BACK } from '../../infra/lab/current.ts';
import { publishRelease } from '../../infra/lab/index.ts';
import { VERSION_TABLE } from '../../shared/spec/version-table.ts';
import { addedSince, deployWeb, expectWebAnswers, footprint } from '../support/cluster/workloads.ts';
import { describeInLab, on, succeeded } from '../support/lab.ts';

const SHAPE = { controlPlanes: 1, workers: 1 };

async function expectWholeLife({ me }, image, whileUp) {
  const untouched = await footprint('w1');
  await me.up();
  await deployWeb(me, image, 'w1', 'c1');
  await expectWebAnswers(me);
  await me.expectNoChanges();
  await whileUp();
  succeeded(await me.keelson('destroy', 'lab', '--yes'));
  expect(await addedSince('w1', untouched)).toEqual([]);
}

describeInLab('the default containerd and etcd minor', SHAPE, (world) => {
  it('run a cluster, with images from a registry that wants a password', async () => {
    const { me, lab } = world;
    const { secure } = lab;
    const versions = { containerd: HELD_BACK.containerd, etcd: VERSION_TABLE['1.34'].etcd };
    await publishRelease('containerd', versions.containerd);
    await publishRelease('etcd', versions.etcd);
    Object.assign(me.spec.artifacts.versions, versions);
    const secured = (image) => image.replace(lab.registry, secure.registry);
    me.spec.trusted_ca = { file: secure.caPath };
    me.spec.private_registries.push({ url: secure.registry, user: secure.user, password: secure.password });
    me.spec.system_images.pod_infra_container = secured(lab.images.pause);

    await expectWholeLife(world, secured(lab.images.busybox), async () => {
      expect(
        await me.kubectl('get', 'node', 'w1', '-o=jsonpath={.status.nodeInfo.containerRuntimeVersion}'),
      ).toContain('containerd://2.');
      expect(await on('c1', '/opt/keelson/etcd-*/bin/etcd --version')).toContain(versions.etcd);
    });
  });
});

for (const kubernetesVersion of ['1.30.3', '1.31.4', '1.32.3', '1.33.4']) {
  describeInLab(`Kubernetes ${kubernetesVersion}`, { ...SHAPE, kubernetesVersion }, (world) => {
    it('runs a cluster', () =>
      expectWholeLife(world, world.lab.images.busybox, async () => {
        const { nodes } = await world.me.json('status', 'lab');
        expect(nodes.map((node) => node.kubeletVersion)).toEqual(
          Array(2).fill(expect.stringContaining(kubernetesVersion)),
        );
      }));
  });
}
