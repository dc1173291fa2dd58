import { expect, it } from 'vitest';
import { rotate } from '../support/cluster/operations.ts';
import { underTraffic, website } from '../support/cluster/traffic.ts';
import { describeInLab, eventually } from '../support/lab.ts';

describeInLab('a CA rotation under traffic', { controlPlanes: 3, workers: 2 }, (world) => {
  it('loses no acknowledged write, while the workload answers throughout', async () => {
    const { me, lab } = world;
    await me.up();
    await me.apply(...website(lab.images.busybox));
    const authority = () => me.kubectl('get', 'configmap/kube-root-ca.crt', '-o=jsonpath={.data.ca\\.crt}');
    await me.kubectl('rollout', 'status', 'deployment/web');
    const old = await authority();

    await underTraffic(world, 'rotation', () => rotate(me, 'ca'));
    await me.fetchKubeconfig();
    await underTraffic(world, 'finish', async () => {
      await me.kubectl('rollout', 'restart', 'deployment/web');
      await me.kubectl('rollout', 'status', 'deployment/web');
      await eventually(async () => expect(await me.kubectl('get', 'pods')).not.toContain('Terminating'));
      await rotate(me, 'ca', '--finish');
    });
    expect(await authority()).not.toContain(old);
    await me.expectNoChanges();
  });
});
