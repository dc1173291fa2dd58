// One short case of each big operation, on one cluster. The sweeps run them under traffic, and with failures.
import { X509Certificate } from 'node:crypto';
import { expect, it } from 'vitest';
import { powerOff, publishKubernetes } from '../../infra/lab/index.ts';
import { confirming, readSecret, restore, rotate, setSecret } from '../support/cluster/operations.ts';
import { describeInLab, on, succeeded } from '../support/lab.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];

describeInLab(
  'the life of a cluster behind a bastion',
  { controlPlanes: 3, workers: 0, bastion: true, kubernetesVersion: FROM },
  (world) => {
    it('is built through the bastion, and cannot be without it', async () => {
      const { me } = world;
      expect((await me.tryUp((spec) => delete spec.bastion_host)).stderr).toMatch(
        /c1 .*unreachable over SSH/,
      );
      await me.up();
      expect(await me.readyNodes()).toEqual(['c1', 'c2', 'c3']);
      await setSecret(me, 'kept');
    });

    it('is upgraded by one minor, a control plane at a time', async () => {
      const { me } = world;
      await publishKubernetes(TO);
      me.spec.kubernetes_version = `v${TO}`;
      const { plan } = await me.up();

      expect(plan.waves.controlplane.map((wave) => wave.length)).toEqual([1, 1, 1]);
      expect((await me.kubectl('get', 'nodes')).match(/ Ready .* v1\.34\./g)).toHaveLength(3);
      await me.expectNoChanges();
    });

    it('is restored onto the one member that is left, after quorum is lost', async () => {
      const { me } = world;
      succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'good'));
      await setSecret(me, 'later');
      await Promise.all(['c2', 'c3'].map((host) => powerOff(host)));
      me.spec.nodes = me.spec.nodes.filter((node) => node.hostname_override === 'c1');
      console.info(await restore(me, 'good', ...me.file(), ...(await confirming(me, 'c2', 'c3'))));
      await me.fetchKubeconfig();

      expect(await readSecret(me)).toBe('kept');
      expect(await me.kubectl('get', 'nodes', '-o=name')).toBe('node/c1');
      expect(await me.kubectl('get', 'pods', '-A', '-o=jsonpath={.items[*].spec.nodeName}')).not.toMatch(
        /c[23]/,
      );
      await me.expectNoChanges();
    });

    it('gets new CAs, and turns the old kubeconfig away once that is finished', async () => {
      const { me } = world;
      const keyOf = (pem) => new X509Certificate(pem).publicKey.export({ type: 'spki', format: 'pem' });
      const etcdAuthority = async () => keyOf(await on('c1', 'cat /etc/keelson/etcd/ca.crt'));
      const before = await etcdAuthority();

      await rotate(me, 'ca');
      await rotate(me, 'ca', '--finish');
      const withOld = await me.tryKubectl('get', 'nodes', '--insecure-skip-tls-verify');
      await me.fetchKubeconfig();

      expect(withOld.stderr).toMatch(/logged in|credentials/);
      expect(await etcdAuthority()).not.toBe(before);
      expect(await readSecret(me)).toBe('kept');
      await me.expectNoChanges();
    });
  },
);
