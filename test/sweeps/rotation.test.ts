import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { etcdctl, readSecret, rotate, setSecret } from '../support/cluster/operations.ts';
import { deployWeb, expectWebAnswers, restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const HOSTS = ['c1', 'w1'];

describeInLab('rotation', { controlPlanes: 1, workers: 1 }, (world) => {
  const refusal = async (...args) => (await world.me.keelson('rotate', ...args, 'lab', '--yes')).stderr;

  it("replaces one service's certificates, and etcd's without a restart", async () => {
    world.me = world.newOperator(world.labSpec());
    const { me, lab } = world;
    await me.up();
    await setSecret(me, 'kept');
    await deployWeb(me, lab.images.busybox, 'w1', 'w1');
    const served = () =>
      on('c1', 'openssl s_client -connect 127.0.0.1:2379 2>&1 | openssl x509 -noout -serial || true');
    const before = await served();
    const restarted = await restartedDuring(HOSTS, () =>
      rotate(me, 'certificates', '--service', 'etcd', '--service', 'kube-proxy'),
    );
    expect(restarted).toEqual(['c1/kube-proxy', 'w1/kube-proxy']);
    expect(await served()).toMatch(/^serial=/);
    expect(await served()).not.toBe(before);
  });

  it('encrypts every Secret with a new key, and drops the old one', async () => {
    const { me } = world;
    const restarted = await restartedDuring(HOSTS, () => rotate(me, 'encryption-key'));
    expect(restarted).toEqual([
      'c1/kube-apiserver',
      'c1/kube-controller-manager',
      'c1/kube-proxy',
      'c1/kube-scheduler',
      'w1/kube-proxy',
    ]);
    const [name, ...others] = (
      await on('c1', "grep -o 'name: .*' /etc/keelson/kube-apiserver/encryption.yaml")
    ).split('\n');
    const stored = await etcdctl(
      'c1',
      "get --prefix /registry/secrets/ | grep -ao '^k8s:enc:secretbox:v1:[^:]*' | sort -u",
    );
    expect([name, others]).toEqual([expect.stringMatching(/^name: key-/), []]);
    expect(stored).toBe(`k8s:enc:secretbox:v1:${name.slice('name: '.length)}`);
    expect(await readSecret(me)).toBe('kept');
  });

  it('accepts the tokens of the old service-account key until it is finished', async () => {
    const { me } = world;
    const issue = () => me.kubectl('create', 'token', 'default');
    const isAccepted = async (token) => {
      const request = `curl -sk -o /dev/null -w '%{http_code}' -H 'Authorization: Bearer ${token}' https://127.0.0.1:6443/version`;
      return (await on('c1', request)) === '200';
    };
    const old = await issue();
    expect(await rotate(me, 'service-account-key')).toContain('--finish');
    const fresh = await issue();
    expect([await isAccepted(old), await isAccepted(fresh)]).toEqual([true, true]);
    expect(succeeded(await me.keelson('status', 'lab'))).toContain('RotationUnfinished');
    expect(await refusal('ca')).toContain('Another rotation is under way');
    expect(await refusal('service-account-key', '--finish')).toMatch(
      /old key: pod default\/client, pod default\/web\.$/m,
    );
    await rotate(me, 'service-account-key', '--finish', '--force');
    expect([await isAccepted(old), await isAccepted(fresh)]).toEqual([false, true]);
  });

  it('accepts the kubeconfigs of the old CA until it is finished', async () => {
    const { me, lab } = world;
    const old = `--kubeconfig=${me.write('old-kubeconfig', readFileSync(me.kubeconfig))}`;
    await rotate(me, 'ca');
    expect(await readSecret(me, old)).toBe('kept');
    await me.fetchKubeconfig();
    await me.kubectl('delete', 'pods', 'web', 'client');
    await deployWeb(me, lab.images.busybox, 'w1', 'w1');
    await rotate(me, 'ca', '--finish');

    expect((await me.tryKubectl('get', 'nodes', old)).stderr).toContain('unknown authority');
    expect((await me.tryKubectl('get', 'nodes', old, '--insecure-skip-tls-verify')).stderr).toMatch(
      /logged in|credentials/,
    );
    const published = await me.kubectl(
      '-n',
      'kube-system',
      'get',
      'configmap/extension-apiserver-authentication',
      '-o=json',
    );
    expect(published.match(/BEGIN CERTIFICATE/g)).toHaveLength(2);
    await expectWebAnswers(me);
    await me.expectNoChanges();
    const finishedAt = new Date().toISOString();
    await eventually(async () =>
      expect((await me.json('status', 'lab')).agent.lastHeartbeat > finishedAt).toBe(true),
    );
    expect(await me.json('status', 'lab')).toMatchObject({
      // The quick lab's minor is an old one.
      warnings: [{ kind: 'RecoveryKeyNotTaken' }, { kind: 'KubernetesUnsupported' }],
      agent: { inventory: { nodes: { ready: 2 } } },
    });
  });
});
