import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import { etcdctl, rotate } from '../support/cluster/operations.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { rkeState } from '../support/rke/state.ts';
import { RKE_VERSION, RkeUser } from '../support/rke/user.ts';

const SERVER = ['etcd', 'controlplane'];
const NODES = [
  ...['c1', 'c2', 'c3'].map((name) => ({ name, roles: SERVER })),
  { name: 'w1', roles: ['worker'] },
];
const HOSTS = NODES.map(({ name }) => name);
const KEELSON_FILES =
  'ls -d /etc/keelson /opt/keelson /var/lib/keelson /etc/systemd/system/{kube,etcd,keelson}* 2>/dev/null || true';

const containers = async (host, flags = '') =>
  (await on(host, `docker ps ${flags} --format '{{.Names}}' | sort`)).split('\n').filter(Boolean);
const onAll = (script) => Promise.all(HOSTS.map((host) => on(host, script)));
const sharedKubeletReads = async (me) =>
  (await me.tryKubectl('auth', 'can-i', 'list', 'secrets', '--as=system:node', '--as-group=system:nodes'))
    .code === 0;

describeInLab(
  'a takeover in place',
  { controlPlanes: 3, workers: 1, kubernetesVersion: RKE_VERSION },
  (world) => {
    let user;
    let running;
    const expectHostPortAnswers = () =>
      eventually(async () =>
        expect(await on('c1', `curl -fsSm 3 ${world.addressOf('w1')}:8081`)).toBe('hello'),
      );

    it('reports, and refuses what is not this cluster, without a write', async () => {
      const { me } = world;
      user = await RkeUser.of(world, { nodes: NODES });
      running = await Promise.all(HOSTS.map((host) => containers(host)));

      const report = succeeded(await user.tryTakeover(['--report']));
      console.info(report);
      expect(report).toContain('Waves of etcd: c1, then c2, then c3');
      expect(report).toContain("stop RKE's kube-apiserver: kept for a way back");
      expect(report).toContain('A snapshot of etcd is saved on c1 first');

      const nodes = NODES.map((node) => ({ ...node, address: world.addressOf(node.name) }));
      const stranger = me.write('other.rkestate', JSON.stringify((await rkeState({ nodes })).state));
      expect((await user.tryTakeover(['--state', stranger])).stderr).toMatch(
        /c1 .*of another cluster.*CA, service-account key, encryption/,
      );
      const stale = readFileSync(user.rke.statePath, 'utf8').replace(/name: key-/g, 'name: old-');
      expect((await user.tryTakeover(['--state', me.write('stale.rkestate', stale)])).stderr).toMatch(
        /differs from the host in: encryption/,
      );
      expect((await me.tryUp()).stderr).toContain("RKE built it. Use 'keelson takeover'");
      expect(await onAll(KEELSON_FILES)).toEqual(HOSTS.map(() => ''));
    });

    it("starts RKE's API server again where Keelson's does not come up", async () => {
      const { me } = world;
      const { stderr } = await user.tryTakeover([], (spec) => {
        spec.services['kube-api'].extra_args = { vmodule: 'no-such-pattern' };
      });
      expect(stderr).toContain("Rolled back on this host: RKE's kube-apiserver");
      expect(await containers('c1')).toContain('kube-apiserver');
      await eventually(() => user.expectAllWorks());
      expect((await me.keelson('takeover', '--finish', 'lab', '--yes')).stderr).toContain(
        'has not reached every host',
      );
    });

    it('goes on from there, with the old containers stopped and kept, through a reboot too', async () => {
      const { me } = world;
      await user.takeover();
      await user.expectAllWorks();
      await expectHostPortAnswers();
      expect(await on('c1', 'ls /opt/rke/etcd-snapshots')).toContain('before-takeover-');
      expect(await containers('c1', '--all')).toEqual(expect.arrayContaining(running[0]));

      await powerOff('w1');
      await powerOn('w1');
      await eventually(async () => expect(await containers('w1')).toEqual(['bystander']));
      expect(await containers('c2')).toEqual([]);
      await user.expectAllWorks();

      expect(succeeded(await me.keelson('plan', '-f', `${me.directory}/lab.keelson.yml`))).toContain(
        'No changes',
      );
      expect((await me.keelson('destroy', 'lab', '--yes')).stderr).toContain('kept for a way back');
      succeeded(await me.keelson('reconcile', 'lab'));
    });

    it('goes back to RKE with what was written meanwhile, and leaves nothing of Keelson', async () => {
      const { me } = world;
      await me.kubectl('create', 'secret', 'generic', 'meanwhile', '--from-literal=key=value');
      const result = await me.keelson('takeover', '--undo', 'lab', '--yes');
      succeeded(result);
      console.info(result.stderr);

      for (const [index, host] of HOSTS.entries())
        expect(await containers(host)).toEqual(running[index].filter((name) => !name.startsWith('k8s_')));
      expect(await onAll("docker inspect -f '{{.HostConfig.RestartPolicy.Name}}' kubelet")).toEqual(
        HOSTS.map(() => 'always'),
      );
      expect(await onAll(KEELSON_FILES)).toEqual(HOSTS.map(() => ''));
      expect(await me.json('list')).toEqual([]);
      expect(await me.kubectl('get', 'secret/meanwhile', '-o=jsonpath={.data.key}')).toBe(btoa('value'));
      expect(await me.kubectl('get', 'nodes,clusterrolebindings', '-o=yaml')).not.toMatch(
        /keelson[.:]|unschedulable/,
      );
      await user.expectAllWorks();
      await expectHostPortAnswers();
    });

    it('takes over again, and finishes', async () => {
      const { me } = world;
      await user.takeover();
      expect(await sharedKubeletReads(me)).toBe(true);
      succeeded(await me.keelson('takeover', '--finish', 'lab', '--yes'));

      expect(await containers('w1', '--all')).toEqual(['bystander']);
      expect(await containers('c1', '--all')).toEqual([]);
      expect(await on('c1', 'ls /etc/kubernetes/ssl')).not.toMatch(/-key\.pem|kubecfg|encryption/);
      expect(await sharedKubeletReads(me)).toBe(false);
      expect(await me.kubectl('get', 'secrets,jobs,serviceaccounts', '-n', 'kube-system')).not.toMatch(
        /full-cluster-state|rke-/,
      );
      expect(await etcdctl('c1', 'get /registry/secrets/default/known | grep -ac k8s:enc:aescbc')).toBe('1');
      await user.expectAllWorks();
    });

    it('upgrades to 1.33', async () => {
      user.adoptNewSpec();
      await world.me.expectNoChanges();
      await user.expectUpgradeWorks();
    });

    it("replaces RKE's encryption key", async () => {
      await rotate(world.me, 'encryption-key');
      expect(await etcdctl('c1', 'get /registry/secrets/default/known | grep -ac k8s:enc:secretbox')).toBe(
        '1',
      );
      await user.expectAllWorks();
    });
  },
);
