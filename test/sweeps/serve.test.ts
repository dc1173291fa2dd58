// `serve` and `diagnose --archive` on one small cluster. The tests run in order.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { powerOff } from '../../infra/lab/index.ts';
import { placesHolding, secretsOnHosts } from '../support/cluster/secret-search.ts';
import { pod } from '../support/cluster/workloads.ts';
import { unpack } from '../support/files.ts';
import { copyKeelsonTo } from '../support/installed.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const SPEC_SECRET = 'a-secret-of-no-known-shape';
const RECEIVER = `require('http').createServer((request, response) =>
  request.on('end', () => response.end(console.log())).pipe(process.stdout, { end: false })).listen(9465, '127.0.0.1')`;
const OPTIONS = '--metrics 127.0.0.1:9464 --webhook http://127.0.0.1:9465/s3cret';

describeInLab('an embedded home that is served', { controlPlanes: 1, workers: 1 }, (world) => {
  let receiver;
  let server;
  afterAll(() => {
    for (const each of [receiver, server]) each?.child.kill();
  });
  const posted = () =>
    receiver.seen.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const metrics = async () =>
    succeeded(await world.me.inLab(['curl', '-fsS', '--noproxy', '*', '127.0.0.1:9464/metrics']).done);

  async function report(me, name) {
    const path = join(me.directory, 'report.tar.gz');
    expect(succeeded(await me.keelson('diagnose', name, '--archive', path))).toBe(path);
    const files = unpack(readFileSync(path));
    const fileLike = (pattern) => files[Object.keys(files).find((each) => pattern.test(each))];
    return { files, fileLike };
  }

  it('is taken over in the middle of a create, which the same command sees through', async () => {
    const { me } = world;
    me.spec.reconcile = { interval: '10s', policy: 'report' };
    me.spec.services = { ...me.spec.services, scheduler: { extra_env: [`API_TOKEN=${SPEC_SECRET}`] } };
    receiver = me.inLab([process.execPath, '-e', RECEIVER]);
    const up = me.start('up', '--yes', ...me.file());
    await eventually(() => expect(up.seen.stderr).toContain('Provision etcd'));
    server = me.start('serve', '--tick', '5s', ...OPTIONS.split(' '));
    await eventually(() => expect(server.seen.stderr).toContain('Serving'));
    expect(succeeded(await up.done)).toContain('lab is up');
    expect(server.seen.stdout).toContain('Provision worker: done');
    expect(await me.json('executions', 'lab')).toMatchObject([
      { operation: 'converge', status: 'SUCCEEDED' },
    ]);

    await eventually(() => expect(posted().map(({ text }) => text)).toContain('lab: converge SUCCEEDED.'));
    const text = await metrics();
    expect(text).toContain('keelson_cluster_ready{cluster="lab"} 1');
    expect(text).toContain(
      'keelson_cluster_health{cluster="lab",type="Etcd",status="True",reason="Healthy"} 1',
    );
  });

  it("writes an archive with events, etcd and the system's pods, and with no secret and no pod of a user's", async () => {
    const { me, lab } = world;
    await me.fetchKubeconfig();
    const say = `echo talking ${SPEC_SECRET}; echo password=hunter2hunter2; exec sleep 999`;
    const talker = pod('talker', 'w1', lab.images.busybox, say);
    await me.apply(
      { ...talker, metadata: { name: 'talker', namespace: 'kube-system' } },
      pod('private', 'w1', lab.images.busybox, 'echo users-own-words; exec sleep 999'),
    );
    await eventually(async () =>
      expect(await me.kubectl('logs', '-n', 'kube-system', 'talker')).toContain('password'),
    );
    await eventually(async () => expect(await me.kubectl('logs', 'private')).toContain('users-own-words'));

    const { files, fileLike } = await report(me, 'lab');
    expect(files['cluster/events.txt']).toMatch(/Started Pod\/kube-system\/talker.*Node\/w1/s);
    expect(files['cluster/pods.txt']).toContain('kube-system/talker Running on w1');
    expect(files['cluster/nodes.txt']).toMatch(/^w1 v1.*Ready=True/ms);
    expect(files['cluster/api.txt']).toContain('[+]etcd ok');
    expect(files['hosts/c1/etcd-status.txt']).toMatch(/IS LEADER.*HEALTH.*started.*alarm list.*snap\/db/s);
    expect(fileLike(/^hosts\/w1\/pods\/kube-system_talker/)).toMatch(/talking \*{8}\n.*password=\*{8}/);
    const secrets = [
      ...(await secretsOnHosts(['c1', 'w1'])),
      SPEC_SECRET,
      'hunter2hunter2',
      'users-own-words',
    ];
    expect(placesHolding(files, secrets)).toEqual([]);
  });

  it("reads a linked cluster's logs through its API", async () => {
    const other = world.newOperator({});
    succeeded(await other.keelson('link', 'old', '--yes', '--no-agent', '--kubeconfig', world.me.kubeconfig));
    const { files } = await report(other, 'old');
    expect(files['cluster/pods/kube-system_talker/talker.log']).toMatch(/talking.*password=\*{8}/s);
  });

  it("installs root's service, which takes over, outlives a kill, and keeps the webhook's secret", async () => {
    await copyKeelsonTo('w1');
    const scrape = () => on('w1', 'curl -fsS --noproxy "*" 127.0.0.1:9464/metrics');
    expect(await on('w1', `keelson list && keelson serve --install ${OPTIONS}`)).toContain(
      '/etc/systemd/system/keelson.service serves',
    );
    expect(await on('w1', 'systemctl is-enabled keelson; stat -c %a ~/.local/state/keelson/webhook')).toBe(
      'enabled\n600',
    );
    await on('w1', 'systemd-analyze verify keelson.service && systemctl kill --signal KILL keelson');
    await eventually(async () => expect(await scrape()).toContain('keelson_webhook_waiting_messages 0'));
    expect(await on('w1', 'systemctl cat keelson; ps -eww -o args; journalctl -u keelson')).not.toContain(
      's3cret',
    );

    // Another home gets another unit, which cannot have the same port.
    const second = await on(
      'w1',
      'KEELSON_HOME=/srv/second keelson serve --install --metrics 127.0.0.1:9464 2>&1 || true',
    );
    expect(second).toMatch(/^keelson-home-\w+\.service is installed, but does not serve/);
    await on('w1', `systemctl disable --now ${second.split(' ')[0]} && keelson serve --install`);
    expect(await on('w1', 'ls ~/.local/state/keelson; ss -Hltn')).not.toMatch(/webhook|:9464/);
  });

  it("installs a user's service, which needs no login", async () => {
    // The lab's hosts lack the PAM module that sets this variable.
    const dropIn = '/etc/systemd/system/user@.service.d/lab.conf';
    await on(
      'w1',
      `printf '[Service]\\nPAMName=\\nEnvironment=XDG_RUNTIME_DIR=/run/user/%%i\\n' | install -D -m 644 /dev/stdin ${dropIn}`,
    );
    await on('w1', 'useradd -m -u 2000 ada && systemctl daemon-reload');
    const asAda = (command) =>
      on(
        'w1',
        `setpriv --reuid ada --regid ada --clear-groups env HOME=/home/ada XDG_RUNTIME_DIR=/run/user/2000 ${command} 2>&1 || true`,
      );
    expect(await asAda('keelson serve --install')).toContain("Run 'sudo loginctl enable-linger ada'");
    // On the lab's hosts loginctl fails for root too, so this leaves its mark and starts the user's manager.
    await on('w1', 'install -D /dev/null /var/lib/systemd/linger/ada');
    await on('w1', 'systemctl start user@2000 || { journalctl -n 30 >&2; false; }');
    expect(await asAda('keelson serve --install')).toContain(
      '/home/ada/.config/systemd/user/keelson.service serves',
    );
    expect(await asAda('systemctl --user is-enabled keelson')).toBe('enabled');
  });

  it('raises the alarm when etcd and a host are down, and still writes an archive', async () => {
    await on('c1', 'systemctl stop etcd');
    await eventually(() => expect(posted().map(({ detail }) => detail.kind)).toContain('HealthDown'));
    expect(await metrics()).toContain('keelson_cluster_ready{cluster="lab"} 0');
    server.child.kill();
    await server.done;
    await on('c1', 'systemctl stop kube-apiserver --no-block');
    await powerOff('w1');

    const { files } = await report(world.me, 'lab');
    expect(files['README.txt']).toMatch(/API could not be read.*1 host could not be read: w1/s);
    expect(files['hosts/c1/etcd.txt']).toContain('inactive');
    expect(files['hosts/c1/etcd-status.txt']).toMatch(/refused|deadline exceeded/);
  });
});
