// The shortest way from RKE. The sweeps have failures, the way back and snapshots.
import { expect, it } from 'vitest';
import { describeInLab, on, succeeded } from '../support/lab.ts';
import { RKE_VERSION, RkeUser } from '../support/rke/user.ts';

const NODES = [
  { name: 'c1', roles: ['etcd', 'controlplane'] },
  { name: 'w1', roles: ['worker'] },
];

describeInLab(
  'the likeness of a cluster that RKE built',
  { controlPlanes: 1, workers: 1, kubernetesVersion: RKE_VERSION },
  (world) => {
    it('is taken over in place, and keeps its credentials, Secrets and Services', async () => {
      const { me } = world;
      const user = await RkeUser.of(world, { nodes: NODES });
      await user.takeover();
      succeeded(await me.keelson('takeover', '--finish', 'lab', '--yes'));

      expect(await on('c1', 'docker ps --all --quiet')).toBe('');
      await user.expectAllWorks();
      user.adoptNewSpec();
      await me.expectNoChanges();
    });
  },
);
