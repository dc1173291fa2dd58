import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { powerOff, rebuildHost } from '../../infra/lab/index.ts';
import { etcdctl, rotate } from '../support/cluster/operations.ts';
import { pod } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { addPodNetwork } from '../support/rke/index.ts';
import { RKE_VERSION, RkeUser } from '../support/rke/user.ts';

const SERVER = { name: 'c1', roles: ['etcd', 'controlplane'] };
const WORKER = { name: 'w1', roles: ['worker'] };
const ZIP = '/opt/rke/etcd-snapshots/last.zip';

describeInLab(
  'a takeover from a snapshot',
  { controlPlanes: 1, workers: 3, kubernetesVersion: RKE_VERSION },
  (world) => {
    let user;
    const copyToNewHost = async (zip) => {
      writeFileSync(join(world.lab.mirrorDirectory, 'last.zip'), zip);
      await on('c1', `curl -fsS --create-dirs -o ${ZIP} ${world.lab.mirror}/last.zip`);
    };
    let zip;

    it('refuses hosts that RKE still holds, a missing snapshot and a damaged one', async () => {
      const { me, lab } = world;
      user = await RkeUser.of(world, { nodes: [SERVER, WORKER, { name: 'w2', roles: ['worker'] }] });
      zip = await user.rke.saveSnapshot('last');
      expect((await user.tryTakeover(['--snapshot', 'last'])).stderr).toContain(
        'leftovers of another Kubernetes',
      );

      // A new machine gets the control plane's address. The node w1 moves to another machine, and w2 goes.
      await Promise.all([powerOff('w1'), powerOff('w2'), rebuildHost('c1')]);
      me.spec.nodes = [me.spec.nodes[0], { ...me.spec.nodes[1], address: world.addressOf('w3') }];
      const [server, worker] = user.rke.podNetwork;
      await addPodNetwork(lab, [server, { ...worker, host: 'w3' }]);
      expect((await user.tryTakeover(['--snapshot', 'last'])).stderr).toContain(
        `No etcd host of the spec has the file ${ZIP}`,
      );

      await copyToNewHost(zip.subarray(0, 4000));
      expect((await user.tryTakeover(['--snapshot', 'last'])).stderr).toContain('is damaged');
    });

    it('builds the new hosts around the zip', async () => {
      const { me } = world;
      await copyToNewHost(zip);
      await user.takeover('--snapshot', 'last');
      await user.expectAllWorks();
      expect(await me.readyNodes()).toEqual(['c1', 'w1']);
      expect(await me.kubectl('get', 'nodes', '-o=name')).not.toContain('w2');
      expect(await me.kubectl('get', 'secrets', '-n', 'kube-system')).not.toContain('full-cluster-state');
      expect(await etcdctl('c1', 'get /registry/secrets/default/known | grep -ac k8s:enc:aescbc')).toBe('1');
      expect((await user.tryTakeover(['--snapshot', 'last'])).stderr).toContain('already has a cluster');
    });

    it('upgrades to 1.33', async () => {
      user.adoptNewSpec();
      await world.me.expectNoChanges();
      await user.expectUpgradeWorks();
    });

    it("puts its own CoreDNS in the place of RKE's", async () => {
      const { me } = world;
      me.spec.dns = { provider: 'coredns', upstreamnameservers: [world.lab.gateway] };
      succeeded(await me.tryUp());
      await me.kubectl('rollout', 'status', '-n', 'kube-system', 'deployment/coredns');
      await me.expectNoChanges();
      await user.expectAllWorks();
    });
  },
);

describeInLab(
  'a cluster without encryption',
  { controlPlanes: 1, workers: 1, kubernetesVersion: RKE_VERSION },
  (world) => {
    it('stops at a pod that does not come back, goes on without it, and is then given keys and CAs of its own', async () => {
      const { me } = world;
      const user = await RkeUser.of(world, { nodes: [SERVER, WORKER], encrypted: false });
      const stored = () => etcdctl('c1', "get /registry/secrets/default/known | tr -d '\\0'");
      // Its image is on the node, where only the old runtime can find it.
      const local = (name, imagePullPolicy) =>
        pod(name, 'c1', world.lab.images.node, 'exec sleep 9999', { container: { imagePullPolicy } });
      await me.apply(local('puller', 'Always'), local('local', 'Never'));
      await eventually(() => me.kubectl('wait', '--for=condition=Ready', '--timeout=15s', 'pod/local'));
      await me.kubectl('delete', 'pod/puller');
      const { stderr } = await user.tryTakeover();
      expect(stderr).toContain('never pull their images, and will not start: default/local');
      expect(stderr).toContain('went no further: default/local (ErrImageNeverPull)');
      expect(await on('w1', "docker inspect -f '{{.State.Running}}' kubelet")).toBe('true');

      await user.takeover();
      succeeded(await me.keelson('takeover', '--finish', 'lab', '--yes'));
      expect(await stored()).toContain('from before');

      await rotate(me, 'encryption-key');
      expect(await stored()).toContain('k8s:enc:secretbox');
      await rotate(me, 'ca');
      await user.expectAllWorks();
    });
  },
);
