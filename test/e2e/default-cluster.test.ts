import { expect, it } from 'vitest';
import { HELD_BACK } from '../../infra/lab/current.ts';
import { DEFAULT_KUBERNETES_VERSION, rowOf } from '../../shared/spec/version-table.ts';
import { denyAll, deployWeb, expectWebAnswers } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on } from '../support/lab.ts';

const DEFAULTS = { ...rowOf(DEFAULT_KUBERNETES_VERSION), ...HELD_BACK };

/** Asks the very file that a unit's process was started from. */
function versionOfUnit(unit: string): Promise<string> {
  return on('c1', `"$(readlink /proc/$(systemctl show -P MainPID ${unit})/exe)" --version 2>&1`);
}

describeInLab('the default cluster', { controlPlanes: 1, workers: 1, current: true }, (world) => {
  it('is built from a spec that names no Kubernetes, and a pod answers across nodes', async () => {
    const { me, lab } = world;
    expect(me.spec).not.toHaveProperty('kubernetes_version');

    await me.up();
    await deployWeb(me, lab.images.busybox, 'w1', 'c1');

    expect(await me.readyNodes()).toEqual(['c1', 'w1']);
    await expectWebAnswers(me);
  });

  it('runs the default versions', async () => {
    const { me } = world;
    for (const unit of [
      'kube-apiserver',
      'kube-controller-manager',
      'kube-scheduler',
      'kubelet',
      'kube-proxy',
    ]) {
      expect(await versionOfUnit(unit)).toBe(`Kubernetes ${DEFAULT_KUBERNETES_VERSION}`);
    }
    expect(await versionOfUnit('etcd')).toContain(`etcd Version: ${DEFAULTS.etcd}\n`);
    expect(await versionOfUnit('keelson-containerd')).toContain(` v${DEFAULTS.containerd}`);
    expect(await on('w1', '/opt/keelson/runc-*/bin/runc --version')).toContain(
      `runc version ${DEFAULTS.runc}\n`,
    );
    expect(await on('w1', '/opt/keelson/cni-plugins-*/bin/bridge 2>&1')).toContain(
      `v${DEFAULTS.cni_plugins}\n`,
    );
    expect(await me.kubectl('-n', 'kube-system', 'logs', '-l', 'k8s-app=kube-dns', '--tail=-1')).toContain(
      `CoreDNS-${DEFAULTS.coredns}\n`,
    );
  });

  it('has nothing more to do in a second plan', () => world.me.expectNoChanges());

  it('enforces a NetworkPolicy, and lets traffic through again without it', async () => {
    const { me } = world;
    await me.apply(denyAll({ app: 'web' }));

    const fetch = 'timeout 3 wget -qO- http://web.default.svc.cluster.local || echo blocked';
    await eventually(async () =>
      expect(await me.kubectl('exec', 'client', '--', 'sh', '-c', fetch)).toBe('blocked'),
    );
    await me.kubectl('delete', 'networkpolicy', 'deny-all');
    await expectWebAnswers(me);
  });
});
