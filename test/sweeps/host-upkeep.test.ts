import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runningEngine } from '../../infra/embedded/launcher.ts';
import { confirming } from '../support/cluster/operations.ts';
import { addedSince, footprint, pod, restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { LAST_RELEASE, withRelease } from '../versions/releases.ts';

const HOSTS = ['c1', 'w1'];
const BUNDLES = '/run/keelson/containerd/io.containerd.runtime.v2.task/k8s.io';

describeInLab('old programs, and hosts that no home can clean', { controlPlanes: 1, workers: 1 }, (world) => {
  const untouched = {};
  /** With the lab's own spec, which has no prefix and lists both hosts. */
  const reset = (operator, node, ...flags) =>
    operator.keelson('node', 'reset', ...world.stranger.file(), node, ...flags);

  async function look(operator, node) {
    const { code, stderr } = await reset(operator, node, '--yes');
    expect(code).toBe(1);
    expect(stderr).toContain('Nothing was changed');
    return { shown: stderr, confirm: /--confirm \S+/.exec(stderr)[0].split(' ') };
  }

  async function expectClean(host) {
    await on(host, '[[ ! -e /srv/prefix ]] || find /srv/prefix -type d -empty -delete');
    expect(await addedSince(host, untouched[host])).toEqual([]);
  }

  /** The same runc, under a version of its own. */
  function publishRunc(version) {
    const releases = join(world.lab.mirrorDirectory, 'github.com/opencontainers/runc/releases/download');
    cpSync(join(releases, `v${world.lab.versions.runc}`), join(releases, `v${version}`), { recursive: true });
  }

  it("does nothing to a host that holds nothing of Keelson's", async () => {
    world.stranger = world.newOperator();
    await on('w1', 'mkdir /var/lib/etcd /opt/keelson && touch /var/lib/etcd/member /opt/keelson/mine');

    expect(succeeded(await reset(world.stranger, 'w1', '--confirm', 'w1@00000000'))).toContain(
      'holds nothing',
    );

    await on('w1', 'rm /var/lib/etcd/member /opt/keelson/mine && rmdir /var/lib/etcd /opt/keelson');
    for (const host of HOSTS) untouched[host] = await footprint(host);
  });

  it('keeps the last two versions of a program, and the one that a running pod began with', async () => {
    const { me, lab } = world;
    const versions = (host) => on(host, 'ls -A /opt/keelson | sed -n "s/^\\.\\?runc-//p" | sort -V | xargs');
    const first = lab.versions.runc;
    const [second, third, fourth] = [91, 92, 93].map((patch) => first.replace(/\d+$/, patch));
    me.spec.nodes[0].role = ['etcd', 'controlplane', 'worker'];
    me.spec.prefix_path = '/srv/prefix';
    await me.up();
    await eventually(() => me.kubectl('get', 'serviceaccount', 'default'));
    await me.apply(pod('old', 'w1', lab.images.busybox, 'until rm /tmp/end 2>/dev/null; do sleep 1; done'));
    await me.kubectl('wait', '--for=condition=Ready', 'pod/old', '--timeout=120s');

    // What an earlier release left.
    await on('w1', `cp -a /opt/keelson/runc-${first} /opt/keelson/runc-1.0.0`);
    let ofPods;

    const restarted = await restartedDuring(HOSTS, async () => {
      for (const runc of [second, third, fourth]) {
        ofPods = (await on('w1', `cat ${BUNDLES}/*/options.json`)).match(/(?<=runc-)[\d.]+/g);
        publishRunc(runc);
        me.spec.artifacts.versions = { ...me.spec.artifacts.versions, runc };
        await me.up();
      }
    });

    expect(new Set((await versions('w1')).split(' '))).toEqual(new Set([...ofPods, third, fourth]));
    expect(restarted.filter((unit) => !/containerd/.test(unit))).toEqual([]);
    await me.expectNoChanges();
    const container = () => me.kubectl('get', 'pod/old', '-o=jsonpath={..containerStatuses[0].containerID}');
    const before = await container();
    await eventually(() => me.kubectl('exec', 'old', '--', 'touch', '/tmp/end'));
    await eventually(async () => expect(await container()).not.toBe(before));
    await eventually(() => me.kubectl('exec', 'old', '--', 'true'));
  });

  it('refuses a node of a cluster in this home, under any name', async () => {
    const renamed = world.stranger.file((spec) => {
      spec.cluster_name = 'other';
      spec.nodes[1].hostname_override = 'spare';
    });
    const { code, stderr } = await world.me.keelson('node', 'reset', ...renamed, 'spare', '--yes');

    expect(code).toBe(1);
    expect(stderr).toMatch(/It is node "w1" of the cluster "lab".*'keelson destroy lab'/s);
  });

  it('cleans a host that was removed without being cleaned, once its name is typed', async () => {
    const { me } = world;
    await me.kubectl('delete', 'pod/old');
    me.spec.nodes.pop();
    await me.up('--skip-node', 'w1', ...(await confirming(me, 'w1')));

    const { child, seen, done } = me.startOnTerminal('node', 'reset', ...world.stranger.file(), 'w1');
    await eventually(() => expect(seen.stdout).toContain('Type its name'));
    expect(seen.stdout).toMatch(/Roles +worker\s+etcd's data +none/);
    child.stdin.write('w1\n');

    expect(succeeded(await done)).toContain('w1 is clean');
    await expectClean('w1');
  });

  it('touches no host that differs from what was shown, or that another installation shares', async () => {
    const { me, stranger } = world;
    const { confirm } = await look(stranger, 'c1');
    succeeded(await me.keelson('snapshot', 'save', 'lab', '--snapshot', 'newer'));
    expect((await reset(stranger, 'c1', ...confirm)).stderr).toContain('is not what was confirmed');

    await on('c1', 'mkdir -p /var/lib/rancher/k3s/agent');
    expect((await reset(stranger, 'c1', '--yes')).stderr).toContain('another Kubernetes installation');
    await on('c1', 'rm -r /var/lib/rancher');
    expect(await me.readyNodes()).toEqual(['c1']);
  });

  it("cleans an unknown cluster's host by its own paths, across interruptions, and leaves mounts", async () => {
    const { stranger } = world;
    await on('c1', 'mkdir /srv/disk /var/lib/kubelet/disk && touch /srv/disk/data');
    await on('c1', 'mount --bind /srv/disk /var/lib/kubelet/disk');
    const { shown, confirm } = await look(stranger, 'c1');
    expect(shown).toMatch(
      /Node +c1\s+Roles +etcd, controlplane.*\s+etcd's data +in \/srv\/prefix\/var\/lib\/etcd/,
    );

    // Jobs wait for this lock, so the host stays as it is until the job has been ended.
    await on(
      'c1',
      'mkdir -p /run/keelson-jobs && systemd-run --unit holder flock /run/keelson-jobs sleep 999',
    );
    const id = succeeded(await reset(stranger, 'c1', ...confirm, '--no-wait'));
    await eventually(() => on('c1', 'systemctl is-active keelson-job-0-reset'));
    process.kill((await runningEngine(stranger.home)).pid, 'SIGKILL');
    await on('c1', 'systemctl stop keelson-job-0-reset holder kube-scheduler');
    expect((await look(stranger, 'c1')).shown).toContain('a reset was begun');
    expect((await world.me.tryUp()).stderr).toContain('keelson node reset');
    succeeded(await stranger.keelson('cancel', 'lab', id));

    const result = await reset(stranger, 'c1', ...confirm);
    expect(succeeded(result)).toContain('c1 is clean');
    expect(result.stderr).toContain('left mounted, with their data: /srv/prefix/var/lib/kubelet/disk');
    await on('c1', 'umount /srv/prefix/var/lib/kubelet/disk && rm /srv/disk/data && rmdir /srv/disk');
    await expectClean('c1');
    expect(succeeded(await reset(stranger, 'c1', ...confirm))).toContain('holds nothing');
    expect(await stranger.json('list')).toEqual([]);
  });

  it(`lets those hosts join a cluster of release ${LAST_RELEASE}, and cleans them of that`, async () => {
    const [earlier, { stranger }] = [world.newOperator(), world];
    await withRelease(LAST_RELEASE, world, earlier, () => earlier.up());
    // A backup that came in between would outdate the mark.
    await on('c1', 'systemctl stop keelson-backup.timer keelson-backup');
    // A host that no longer says whose it is.
    await on('w1', 'rm /var/lib/keelson/owner');

    for (const host of HOSTS.toReversed())
      succeeded(await reset(stranger, host, ...(await look(stranger, host)).confirm));

    await expectClean('c1');
    await expectClean('w1');
    expect((await stranger.keelson('plan', ...stranger.file())).code).toBe(2);
  });
});
