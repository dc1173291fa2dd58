// Hosts share this machine's clock, so these tests give certificates short lives and wait.
import { expect, it } from 'vitest';
import { stopEngine } from '../../infra/embedded/launcher.ts';
import { readSecret, rotate, setSecret } from '../support/cluster/operations.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on } from '../support/lab.ts';

const HOSTS = ['c1', 'c2', 'c3', 'w1'];
const SERVING = '/etc/keelson/kube-apiserver/apiserver.crt';

async function awaitExpiry(file) {
  for (const host of ['c1', 'c2', 'c3'])
    await eventually(() => on(host, `! openssl x509 -checkend 0 -in ${file}`), 400_000);
  // Connections that were open would go on working.
  for (const host of ['c1', 'c2', 'c3']) await on(host, 'systemctl restart etcd kube-apiserver');
}

describeInLab('expiry', { controlPlanes: 3, workers: 1 }, (world) => {
  it('of the CA stops up, which says what to run, and that works over SSH alone', async () => {
    const { me } = world;
    me.spec.certificates = { ca_lifetime: '200s' };
    await me.up();
    await setSecret(me, 'kept');
    delete me.spec.certificates;
    await me.up();
    await awaitExpiry('/etc/keelson/kube-apiserver/front-proxy-ca.crt');
    expect((await me.tryKubectl('get', 'nodes')).code).toBe(1);
    expect((await me.tryUp()).stderr).toContain("Run 'keelson rotate ca'");
    await rotate(me, 'ca');
    await me.fetchKubeconfig();
    expect(await readSecret(me)).toBe('kept');
    await me.expectNoChanges();
  });

  it('of every other certificate is mended over SSH alone, under the same CA', async () => {
    const { me } = world;
    me.spec.certificates = { lifetime: '200s' };
    await me.up();
    await awaitExpiry(SERVING);
    expect((await me.tryKubectl('get', 'nodes')).code).toBe(1);
    expect((await me.keelson('plan', ...me.file())).stdout).toContain('CertificatesExpiring');
    await rotate(me, 'certificates', '--service', 'kube-scheduler');
    expect(await readSecret(me)).toBe('kept');
    expect(await me.readyNodes()).toEqual(HOSTS);
  });

  it('is forestalled by the schedule, with no restart of etcd', async () => {
    const { me } = world;
    Object.assign(me.spec, { certificates: { lifetime: '5m' }, reconcile: { interval: '5s' } });
    await me.up();
    await eventually(async () => expect(await stopEngine(me.home)).toBe(true));
    me.start('serve', '--tick', '1s');
    const restarted = await restartedDuring(HOSTS, () =>
      eventually(async () => {
        const [latest] = await me.json('executions', 'lab');
        expect(latest).toMatchObject({ requestedBy: 'schedule', status: 'SUCCEEDED' });
      }, 600_000),
    );
    expect(restarted).toEqual(expect.arrayContaining(['c2/kube-apiserver', 'w1/kubelet']));
    expect(restarted.join()).not.toContain('etcd');
    await on('c2', `openssl x509 -checkend 45 -in ${SERVING}`);
    expect(await readSecret(me)).toBe('kept');
  });
});
