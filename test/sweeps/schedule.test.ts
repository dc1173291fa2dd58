import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runningEngine, stopEngine } from '../../infra/embedded/launcher.ts';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import { linesOfKeys, placesHolding, secretsOnHosts } from '../support/cluster/secret-search.ts';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { causeDrift, DRIFTS, lastingDrift } from './drifts.ts';

const HOSTS = ['c1', 'w1'];

/** A copy of the build with one edit. It lies where it finds the same packages. */
function buildWith(pattern, replacement) {
  const folder = mkdtempSync(resolve('node_modules/.keelson-build-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync('dist', folder, { recursive: true, filter: (path) => path !== 'dist/lambda' });
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  const holders = readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => path.endsWith('.js') && pattern.test(readFileSync(path, 'utf8')));
  expect(holders).not.toEqual([]);
  for (const path of holders) writeFileSync(path, readFileSync(path, 'utf8').replace(pattern, replacement));
  return folder;
}

describeInLab('a cluster under keelson serve', { controlPlanes: 1, workers: 1 }, (world) => {
  let server;
  const repairs = async () => (await world.me.json('executions', 'lab')).filter((run) => run.repair);
  const condition = async (type) =>
    (await world.me.json('status', 'lab')).conditions.find((c) => c.type === type);

  async function serve(build = 'dist') {
    await eventually(async () => expect(await stopEngine(world.me.home)).toBe(true));
    server = world.me.inLab([process.execPath, join(build, 'keelson.js'), 'serve', '--tick', '1s']);
    await eventually(() => expect(server.seen.stderr).toContain('Serving'));
  }

  async function nextVerdict(verdict) {
    const from = server.seen.stdout.length;
    await eventually(() => expect(server.seen.stdout.slice(from)).toContain(`"verdict":"${verdict}"`));
  }

  const cause = (drifts) => causeDrift(world.me, drifts);
  const lasting = (drifts) => lastingDrift(world.me, drifts);

  /** So that no check sees half of it. */
  async function whileSuspended(action) {
    succeeded(await world.me.keelson('suspend', 'lab'));
    await eventually(async () => expect((await condition('Reconciling')).status).toBe('False'));
    await action();
    succeeded(await world.me.keelson('resume', 'lab'));
  }

  it('has its interrupted build finished', async () => {
    const { me } = world;
    me.spec.reconcile = { interval: '5s' };
    me.spec.nodes[1].labels = { tier: 'web' };
    me.spec.nodes[1].taints = [{ key: 'tier', effect: 'PreferNoSchedule' }];
    const { id } = await me.json('up', '--yes', '--no-wait', ...me.file());
    await eventually(() => on('c1', 'test -d /etc/keelson'));
    process.kill((await runningEngine(me.home)).pid, 'SIGKILL');
    expect((await me.keelson('status', 'lab')).stderr).toContain('1 interrupted execution');

    await serve();
    await eventually(
      async () => expect((await me.json('executions', 'lab', id)).status).toBe('SUCCEEDED'),
      400_000,
    );
    await me.fetchKubeconfig();
  });

  it('is checked with one login per host, no write and no execution', async () => {
    await nextVerdict('healthy');
    const logins = async () => Number(await on('w1', "journalctl -u ssh -o cat | grep -c '^Accepted'"));
    const written = () =>
      on('w1', "find /etc/keelson /opt/keelson /var/lib/keelson/{owner,epoch,owed} -printf '%p %C@\\n'");
    const checks = () => server.seen.stdout.match(/"verdict":"healthy"/g).length;
    const before = { logins: await logins(), checks: checks(), written: await written() };
    await nextVerdict('healthy');
    await nextVerdict('healthy');
    // A check may be under way at either end.
    expect(Math.abs((await logins()) - before.logins - (checks() - before.checks))).toBeLessThanOrEqual(1);
    expect(await written()).toBe(before.written);
    expect(await repairs()).toEqual([]);
  });

  it('has none of its drift touched under report only', async () => {
    const { me } = world;
    me.spec.reconcile.policy = 'report';
    await me.up();
    await whileSuspended(() => cause(DRIFTS));
    await nextVerdict('drifted');
    await nextVerdict('drifted');
    expect(await lasting(DRIFTS)).toEqual(Object.keys(DRIFTS));
    expect(await repairs()).toEqual([]);
    expect(succeeded(await me.keelson('status', 'lab'))).toMatch(
      /Repair: report only\nDrift since .*w1: kubelet/s,
    );
    expect(server.seen.stdout.match(/"kind":"DriftFound"/g)).toHaveLength(1);
    delete me.spec.reconcile.policy;
    await me.up();
  });

  it("has each kind of drift repaired by the schedule alone, and others' marks left", async () => {
    const { me } = world;
    const restarted = await restartedDuring(['c1'], async () => {
      await whileSuspended(async () => {
        await cause(DRIFTS);
        await me.kubectl('cordon', 'w1');
        await me.kubectl('label', 'node', 'w1', 'theirs=yes');
      });
      // With its only worker cordoned, it is not healthy even then.
      await eventually(async () => expect(await repairs()).toMatchObject([{ status: 'SUCCEEDED' }]));
      await nextVerdict('unhealthy');
    });
    expect(await lasting(DRIFTS)).toEqual([]);
    expect(restarted).toEqual([]);
    expect(await repairs()).toMatchObject([{ requestedBy: 'schedule', status: 'SUCCEEDED' }]);
    expect(await me.kubectl('get', 'nodes', '-l', 'theirs=yes')).toMatch(/w1 +Ready,SchedulingDisabled/);
    await me.kubectl('uncordon', 'w1');
    await nextVerdict('healthy');
  });

  it('gets back a worker whose installation was deleted, but not while it is on hold', async () => {
    const { me } = world;
    succeeded(await me.keelson('suspend', 'lab', '--node', 'w1'));
    await on(
      'w1',
      `systemctl disable --now kubelet kube-proxy keelson-network keelson-containerd
      rm -r /var/lib/keelson/{owner,epoch,owed} /opt/keelson /etc/keelson /etc/systemd/system/{kubelet,kube-proxy,keelson-*}.service`,
    );
    await cause({ addon: DRIFTS['a deleted add-on'] });
    await eventually(async () => expect(await lasting({ addon: DRIFTS['a deleted add-on'] })).toEqual([]));
    await on('w1', 'test ! -e /opt/keelson');
    succeeded(await me.keelson('resume', 'lab', '--node', 'w1'));
    await eventually(() => on('w1', 'systemctl is-active kubelet'));
    await nextVerdict('healthy');
  });

  it('keeps restarts for the maintenance window, and never restarts its only etcd member', async () => {
    const { me } = world;
    const hour = (offset) => `${(new Date().getUTCHours() + offset) % 24}:00`;
    me.spec.reconcile.window = { from: hour(6), until: hour(8) };
    await me.up();
    const { 'a changed file': edit, 'a stopped unit': stop } = DRIFTS;
    const restarted = await restartedDuring(HOSTS, async () => {
      await whileSuspended(async () => {
        await cause({ edit, stop });
        await on('c1', 'echo >>/etc/keelson/etcd/environment');
      });
      await nextVerdict('drifted');
    });
    expect(restarted).toEqual(['w1/kube-proxy']);
    expect((await me.json('status', 'lab')).repair.drift.items).toEqual([
      expect.stringMatching(/^c1: etcd \(waits: etcd would lose quorum/),
      'w1: kubelet (waits: the maintenance window is closed)',
    ]);
    await on('c1', 'truncate --size=-1 /etc/keelson/etcd/environment');
    expect(await restartedDuring(HOSTS, () => me.json('reconcile', 'lab'))).toEqual(['w1/kubelet']);
  });

  it('stops a repair that keeps recurring, until it is resumed', async () => {
    const drift = { label: DRIFTS['a removed label'] };
    const repaired = () => eventually(async () => expect(await lasting(drift)).toEqual([]));
    for (let round = 0; round < 3; round++) {
      await cause(drift);
      await repaired();
      await nextVerdict('healthy');
    }
    await cause(drift);
    await nextVerdict('drifted');
    expect(await condition('Stalled')).toMatchObject({
      reason: 'RepairRecurs',
      message: expect.stringContaining('w1: Node object'),
    });
    expect(server.seen.stdout).toContain('"kind":"RepairHalted"');
    expect(await lasting(drift)).toEqual(['label']);
    succeeded(await world.me.keelson('resume', 'lab'));
    await repaired();
  });

  it('reports a host that is off, repairs the rest meanwhile, and recovers with it', async () => {
    await nextVerdict('healthy');
    const before = (await repairs()).length;
    await powerOff('w1');
    await eventually(async () => expect((await condition('Stalled')).message).toMatch(/w1 .*unreachable/));
    expect(await repairs()).toHaveLength(before);
    await on('c1', 'systemctl stop kube-scheduler');
    await eventually(async () =>
      expect((await repairs()).slice(0, -before)).toMatchObject([{ status: 'SUCCEEDED' }]),
    );
    await on('c1', 'systemctl is-active kube-scheduler');
    await powerOn('w1');
    succeeded(await world.me.keelson('resume', 'lab'));
    await nextVerdict('healthy');
    expect((await condition('Stalled')).status).toBe('False');
  });

  it('has nothing restarted by a build with other defaults', async () => {
    const build = buildWith(/(?<="audit-log-maxage": ?[\w$.]+ ?\?\? ?)30/, '31');
    const restarted = await restartedDuring(HOSTS, async () => {
      server.child.kill();
      await serve(build);
      await nextVerdict('unhealthy');
      expect((await condition('Stalled')).message).toContain('never applied');
      server.child.kill();
      await serve();
      await nextVerdict('healthy');
    });
    expect(restarted).toEqual([]);
  });

  it('is not repaired towards a change that failed', async () => {
    const { me } = world;
    expect(
      (await me.tryUp((spec) => (spec.services.kubeproxy.extra_args.vmodule = 'no-such-pattern'))).code,
    ).toBe(1);
    expect((await me.keelson('reconcile', 'lab')).stderr).toContain('was not applied whole');
    await me.up();
    succeeded(await me.keelson('reconcile', 'lab'));
  });

  it('moves to another home with nothing restarted, after which the old one cannot write', async () => {
    const { me } = world;
    server.child.kill();
    expect((await server.done).code).toBe(0);
    const backup = world.newOperator(me.spec);
    cpSync(me.home.directory, backup.home.directory, {
      recursive: true,
      filter: (path) => path !== me.home.sockets,
    });
    const successor = world.newOperator(me.spec);
    const file = join(me.directory, 'lab.keelson');
    me.env = successor.env = { KEELSON_PASSPHRASE: 'a passphrase of some length' };

    const restarted = await restartedDuring(HOSTS, async () => {
      succeeded(await me.keelson('export', 'lab', '--yes', '--output', file));
      expect((await me.tryUp()).stderr).toContain('belongs to another home');
      succeeded(await successor.keelson('import', '-f', file));
      await successor.expectNoChanges();
      expect((await backup.tryUp()).stderr).toContain('Another home has managed it');
      expect((await backup.keelson('destroy', 'lab', '--yes')).stderr).toContain(
        'Another home has managed it',
      );
      succeeded(await me.keelson('destroy', 'lab', '--yes'));
    });
    expect(restarted).toEqual([]);
    expect(await me.readyNodes()).toEqual(HOSTS);
    const secrets = [
      ...(await secretsOnHosts(HOSTS)),
      ...linesOfKeys(readFileSync(world.lab.sshKeyPath, 'utf8')),
    ];
    expect(placesHolding({ file: readFileSync(file, 'utf8') }, secrets)).toEqual([]);

    successor.spec.nodes[1].labels = { tier: 'moved' };
    await successor.up();
    expect(await successor.kubectl('get', 'node', 'w1', '-o=jsonpath={.metadata.labels.tier}')).toBe('moved');
  });
});
