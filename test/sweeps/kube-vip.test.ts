// All that holds without kube-vip itself. The pause image stands in: it runs, and announces nothing.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { pod, restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const VIP = '10.77.0.200';
const MANIFEST = '/etc/keelson/manifests/kube-vip.yaml';
const LINK = '/etc/kubernetes/kube-vip.conf';

describeInLab('a virtual IP and kubeconfigs', { controlPlanes: 1, workers: 1 }, (world) => {
  const condition = async () =>
    (await world.me.json('status', 'lab')).parts.find(({ type }) => type === 'KubeVip');

  async function kubectlAs(...flags) {
    const path = join(world.me.directory, crypto.randomUUID());
    succeeded(await world.me.keelson('kubeconfig', 'lab', '--output', path, ...flags));
    return (...args) => world.me.tryKubectl('--kubeconfig', path, ...args);
  }

  it('fails with the cause if the address never answers, and builds the rest', async () => {
    const { me, lab } = world;
    me.spec.kube_vip = {
      address: VIP,
      vip_arp: true,
      cp_enable: true,
      cp_namespace: 'vip',
      kubeconfig_path: LINK,
      image: lab.images.pause,
      version: '1.2.3',
      timeout: '15s',
    };
    const { code, stderr } = await me.tryUp();
    expect(stderr).toContain(`no control plane has taken the virtual IP ${VIP}`);
    expect(code).toBe(1);
    expect(await condition()).toMatchObject({ status: 'False', reason: 'StepFailed' });

    await me.fetchKubeconfig();
    expect(readFileSync(me.kubeconfig, 'utf8')).toContain(`https://${world.addressOf('c1')}:6443`);
    expect(await me.readyNodes()).toEqual(['c1', 'w1']);
    const kubectl = `/opt/keelson/kubectl-*/bin/kubectl --cache-dir /run/keelson/kubectl --kubeconfig ${LINK}`;
    expect(await on('c1', `${kubectl} auth whoami`)).toContain('keelson:kube-vip:c1');
  });

  it('refuses an address that another machine has, or that no neighbour would ask for', async () => {
    const { me, lab } = world;
    const planWith = async (address) =>
      (await me.keelson('plan', ...me.file((spec) => Object.assign(spec.kube_vip, { address })))).stderr;
    expect(await planWith(lab.gateway)).toContain(`already answers it on the virtual IP ${lab.gateway}`);
    expect(await planWith('10.77.1.200')).toContain(
      'outside the network of its interface eth0 (10.77.0.0/24)',
    );
  });

  it('points kubeconfigs at the address once the API has answered on it', async () => {
    const { me } = world;
    await on(
      'c1',
      `systemd-run --unit announcer sh -c 'while sleep 0.5; do ip address replace ${VIP}/32 dev eth0; done'`,
    );
    await me.apply({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name: 'plndr-cp-lock', namespace: 'vip' },
      spec: { holderIdentity: 'c1', renewTime: '2999-01-01T00:00:00.000000Z' },
    });
    me.spec.kube_vip.timeout = '2m';
    await me.up();
    expect(readFileSync(me.kubeconfig, 'utf8')).toContain(`https://${VIP}:6443`);
    expect(await me.readyNodes()).toEqual(['c1', 'w1']);
    expect(await condition()).toMatchObject({ status: 'True', message: `${VIP} is announced by c1.` });
    await me.expectNoChanges();
  });

  it.for([
    ['admin', [], 'root', 'keelson:admins'],
    ['worker', ['--node', 'w1'], 'system:node:w1', 'system:nodes'],
    ['kube-proxy', [], 'system:kube-proxy', 'system:node-proxier'],
    ['kube-controller-manager', [], 'system:kube-controller-manager', 'system:kube-controller-manager'],
    ['kube-scheduler', [], 'system:kube-scheduler', 'system:kube-scheduler'],
  ])('gives a kubeconfig of type %s its identity', async ([type, flags, username, group]) => {
    const kubectl = await kubectlAs('--type', type, ...flags);
    const { status } = JSON.parse(succeeded(await kubectl('auth', 'whoami', '-o', 'json')));
    expect(status.userInfo).toMatchObject({ username, groups: [group, 'system:authenticated'] });
  });

  it("lets a worker's kubeconfig read the Secrets of its own pods, and not another node's", async () => {
    const { me, lab } = world;
    await me.apply(
      ...['c1', 'w1'].flatMap((node) => [
        { apiVersion: 'v1', kind: 'Secret', metadata: { name: `for-${node}` } },
        pod(node, node, lab.images.busybox, 'exec sleep 9999', {
          volumes: [{ name: 'secret', secret: { secretName: `for-${node}` } }],
        }),
      ]),
    );
    const kubectl = await kubectlAs('--type', 'worker', '--node', 'w1');
    await eventually(async () => succeeded(await kubectl('get', 'secret', 'for-w1')));
    expect((await kubectl('get', 'secret', 'for-c1')).stderr).toContain('Forbidden');
    expect((await kubectl('get', 'secrets')).stderr).toContain('Forbidden');
  });

  it("merges a component's kubeconfig into the one that kubectl uses, beside the administrator's", async () => {
    const { me } = world;
    succeeded(await me.keelson('kubeconfig', 'lab', '--merge', '--type', 'kube-proxy'));
    expect(statSync(me.kubeconfig).mode & 0o777).toBe(0o600);
    expect(await me.kubectl('auth', 'whoami')).toContain('keelson:admins');
    expect(await me.kubectl('--context', 'system:kube-proxy@lab', 'auth', 'whoami')).toContain(
      'system:kube-proxy',
    );
  });

  it('puts back a deleted manifest, link and role at the next reconcile, and restarts no unit', async () => {
    const { me } = world;
    const before = await on('c1', `cat ${MANIFEST} ${LINK}`);
    await me.kubectl('delete', 'role', '--namespace', 'vip', 'keelson:kube-vip');
    await on('c1', `rm ${MANIFEST} ${LINK}`);
    expect(await restartedDuring(['c1', 'w1'], () => me.json('reconcile', 'lab'))).toEqual([]);
    expect(await on('c1', `cat ${MANIFEST} ${LINK}`)).toBe(before);
    await me.kubectl('get', 'role', '--namespace', 'vip', 'keelson:kube-vip');
  });

  it('leaves no address, file or right when the virtual IP is removed', async () => {
    const { me } = world;
    expect(await on('c1', 'systemctl stop announcer; ip address')).toContain(VIP);
    delete me.spec.kube_vip;
    await me.up();
    expect(await on('c1', 'ip address')).not.toContain(VIP);
    expect(await on('c1', "find /etc/keelson /etc/kubernetes -name '*kube-vip*'")).toBe('');
    expect(await me.kubectl('get', 'roles,rolebindings', '--all-namespaces')).not.toContain('kube-vip');
    expect(await condition()).toBeUndefined();
  });
});
