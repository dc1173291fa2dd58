import { expect, it } from 'vitest';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import { confirming } from '../support/cluster/operations.ts';
import { pod } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

describeInLab('a plan is what will happen', { controlPlanes: 1, workers: 2 }, (world) => {
  const nodeOf = (name) => world.me.spec.nodes.find((node) => node.hostname_override === name);
  const plan = (...flags) => world.me.keelson('plan', ...world.me.file(), ...flags);
  const include = (name) =>
    world.me.write('addon.json', JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }));

  it('builds what an earlier plan showed, and applies no file that has changed since', async () => {
    const { me } = world;
    me.spec.addons_include = [include('shown')];
    const { id } = JSON.parse((await plan('--json')).stdout);
    include('other');
    expect((await me.keelson('up', '--plan', id, ...me.file())).stderr).toContain(
      'since this plan: addons_include',
    );
    include('shown');
    succeeded(await me.keelson('up', '--plan', id, ...me.file()));
    await me.fetchKubeconfig();
  });

  it('stops a run that would do more than the prompt showed', async () => {
    const { me } = world;
    nodeOf('w1').labels = { tier: 'edge' };
    const { child, seen, done } = me.startOnTerminal('up', ...me.file());
    await eventually(() => expect(seen.stdout).toContain('Apply this plan?'));
    await me.kubectl('-n', 'kube-system', 'delete', 'configmap/shown');
    child.stdin.write('y\n');
    expect(await done).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/would also:\s+apply ConfigMap shown/),
    });
    expect(await me.kubectl('get', 'nodes', '-l', 'tier=edge', '-o=name')).toBe('');
  });

  it('says what a taint evicts, and keeps to a disruption budget', async () => {
    const { me } = world;
    const sleeper = (name, extra) => pod(name, 'w1', world.lab.images.busybox, 'exec sleep 9999', extra);
    await me.apply(sleeper('db', { tolerations: [] }), sleeper('lodger'));
    await me.kubectl('create', 'pdb', 'keep-db', '--selector=app=db', '--min-available=1');
    await eventually(async () =>
      expect(await me.kubectl('get', 'pdb/keep-db', '-o=jsonpath={.status.currentHealthy}')).toBe('1'),
    );
    nodeOf('w1').taints = [{ key: 'only', value: 'web', effect: 'NoExecute' }];
    expect((await me.tryUp()).stderr).toContain('default/db: the disruption budget keep-db');

    await me.kubectl('delete', 'pdb/keep-db');
    const result = await me.tryUp();
    succeeded(result);
    expect(result.stderr).toMatch(
      /w1: the taint only=web:NoExecute evicts.*- default\/db \(nothing starts it again\)/s,
    );
    expect(await me.kubectl('get', 'pods', '-o=name')).toBe('pod/lodger');
    expect(await me.kubectl('get', 'node/w1', '-o=jsonpath={.spec.unschedulable}{.spec.taints[*].key}')).toBe(
      'only',
    );
    nodeOf('w1').taints = [];
    await me.up();
  });

  it('takes nothing for missing while the API server hangs', async () => {
    await on('c1', 'systemctl kill --signal=STOP kube-apiserver');
    const { stdout, code } = await plan().finally(() =>
      on('c1', 'systemctl kill --signal=CONT kube-apiserver'),
    );
    expect(code).not.toBe(0);
    expect(stdout).toContain("Unknown: the cluster's Nodes");
    expect(stdout).not.toMatch(/No changes|Node object|^\+ /m);
  });

  it('goes on without a host that is off, which catches up by repair', async () => {
    const { me } = world;
    const hasFlag = (host) => on(host, 'grep -c max-pods=99 /etc/systemd/system/kubelet.service || true');
    await powerOff('w2');
    me.spec.services = { ...me.spec.services, kubelet: { ...me.spec.services?.kubelet } };
    me.spec.services.kubelet.extra_args = { ...me.spec.services.kubelet.extra_args, 'max-pods': '99' };
    expect((await plan('--skip-node', 'w2')).stderr).toContain('use up the budget of 1: w2');
    me.spec.upgrade_strategy = { max_unavailable_worker: '2' };
    await me.up('--skip-node', 'w2');
    await powerOn('w2');
    expect([await hasFlag('w1'), await hasFlag('w2')]).toEqual(['1', '0']);
    succeeded(await me.keelson('reconcile', 'lab'));
    expect(await hasFlag('w2')).toBe('1');
  });

  it('promises to clean no dead host, and does not let it back in', async () => {
    const { me } = world;
    await powerOff('w2');
    me.spec.nodes = me.spec.nodes.filter((node) => node !== nodeOf('w2'));
    const result = await me.tryUp(undefined, ...(await confirming(me, 'w2')));
    succeeded(result);
    expect(result.stderr).toContain('- w2: removed from the cluster, and NOT cleaned');
    await powerOn('w2');
    await eventually(() => on('w2', 'journalctl -u kubelet | grep -c "This node was removed"'));
    expect(await me.kubectl('get', 'nodes', '-o=name')).toBe('node/c1\nnode/w1');
    await me.expectNoChanges();
  });
});
