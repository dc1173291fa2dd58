import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { runningEngine, stopEngine } from '../../infra/embedded/launcher.ts';
import { ARCH } from '../../infra/lab/cache.ts';
import { hostCommand, powerOff, powerOn, rebuildHost } from '../../infra/lab/index.ts';
import { PendingError } from '../../shared/base/errors.ts';
import { runJob } from '../../shared/host/jobs.ts';
import componentsScript from '../../shared/host/scripts/components.sh?raw';
import fenceScript from '../../shared/host/scripts/fence.sh?raw';
import progressScript from '../../shared/host/scripts/progress.sh?raw';
import { addedSince, footprint, restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, launch, on, succeeded } from '../support/lab.ts';

const HOSTS = ['c1', 'w1'];

describeInLab('when things go wrong', { controlPlanes: 1, workers: 1 }, (world) => {
  const untouched = {};

  /** What makes such a failure quick is that it is not retried, so that is what is checked. */
  async function expectRefusal(edit, host, cause, remedy) {
    const { code, stdout, stderr } = await world.me.tryUp(edit, '--json');
    expect(code, stderr).toBe(1);
    const { id, failure } = JSON.parse(stdout);
    expect(failure.message).toMatch(
      new RegExp(`${host} \\(${world.addressOf(host)}\\): .*${cause}.*\\n  Next: .*${remedy}`),
    );
    expect(stderr).toContain(failure.message.split('\n')[0]);
    const { progress } = await world.me.json('executions', 'lab', id);
    expect(progress.filter((event) => event.state === 'waiting')).toEqual([]);
    expect((await world.me.json('status', 'lab')).activeExecution).toBeUndefined();
  }

  async function during(host, change, undo, check) {
    await on(host, change);
    try {
      await check();
    } finally {
      await on(host, undo);
    }
  }

  it('names the host that refuses the key', async () => {
    for (const host of HOSTS) untouched[host] = await footprint(host);
    const key = join(world.me.directory, 'wrong');
    succeeded(await launch('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]).done);
    await expectRefusal(
      (spec) => (spec.nodes[1].ssh_key_path = key),
      'w1',
      'refused the SSH key',
      'authorized_keys',
    );
  });

  it('names the host that is off, or silent', async () => {
    await powerOff('w1');
    await expectRefusal(undefined, 'w1', 'unreachable', 'machine is on');
    await powerOn('w1');
    const rule = 'INPUT -p tcp --dport 22 -j DROP';
    await during('w1', `iptables -A ${rule}`, `iptables -D ${rule}`, () =>
      expectRefusal(undefined, 'w1', 'timed out', 'firewall'),
    );
  });

  const sudoers = (line) => [`echo '${line}' >/etc/sudoers.d/zz`, 'rm /etc/sudoers.d/zz'];
  const blocked = (rule) => [`iptables -A INPUT ${rule}`, `iptables -D INPUT ${rule}`];
  it.each([
    [
      'sudo that wants a password',
      'w1',
      ...sudoers('ops ALL=(ALL) PASSWD: ALL'),
      'wants a password',
      'NOPASSWD',
    ],
    [
      'sudo that wants a terminal',
      'w1',
      ...sudoers('Defaults requiretty'),
      'requires a terminal',
      '!requiretty',
    ],
    [
      'leftovers of another cluster',
      'c1',
      'mkdir -p /var/lib/etcd/member',
      'rm -r /var/lib/etcd',
      'leftovers.*/var/lib/etcd/member',
      'Remove',
    ],
    ['a noexec /opt', 'w1', 'mount -t tmpfs -o noexec none /opt', 'umount /opt', 'noexec', 'Mount'],
    [
      'a missing command',
      'w1',
      'mv /usr/bin/findmnt /usr/bin/findmnt.away',
      'mv /usr/bin/findmnt.away /usr/bin/findmnt',
      'lacks these commands: findmnt',
      'Install',
    ],
    [
      'a port in use',
      'c1',
      'systemd-run --unit squatter systemd-socket-activate -l 6443 sleep 600',
      'systemctl stop squatter',
      'listens on 6443/tcp',
      'ss -ltunp',
    ],
    [
      'a blocked TCP port',
      'c1',
      ...blocked('-p tcp --dport 6443 -j REJECT'),
      '6443/tcp .* from w1',
      'Open it',
    ],
    ['a blocked UDP port', 'w1', ...blocked('-p udp --dport 8472 -j DROP'), '8472/udp .* from c1', 'Open it'],
    [
      'an sshd that does not forward',
      'c1',
      'echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/00.conf; systemctl restart ssh',
      'rm /etc/ssh/sshd_config.d/00.conf; systemctl restart ssh',
      'does not forward',
      'AllowTcpForwarding',
    ],
  ])('stops at %s', (_, host, change, undo, cause, remedy) =>
    during(host, change, undo, () => expectRefusal(undefined, host, cause, remedy)),
  );

  it('holds a host to the fingerprint in the spec, whichever of its keys that is', async () => {
    const wrong = `SHA256:${'A'.repeat(43)}`;
    await expectRefusal((spec) => (spec.nodes[1].host_key = wrong), 'w1', 'host key has changed', 'host_key');
    await on('w1', 'ssh-keygen -A >/dev/null; systemctl restart ssh');
    const rsa = await on('w1', "ssh-keygen -lf /etc/ssh/ssh_host_rsa_key.pub | cut -d ' ' -f 2");
    expect(
      (await world.me.keelson('plan', ...world.me.file((spec) => (spec.nodes[1].host_key = rsa)))).code,
    ).toBe(2);
  });

  it('takes an encrypted key from the agent, or asks once, or fails before it dials', async () => {
    const me = world.newOperator();
    me.spec.ssh_key_path = me.write('key', readFileSync(world.lab.sshKeyPath));
    succeeded(
      await me.inLab(['ssh-keygen', '-q', '-p', '-N', 'open sesame', '-f', me.spec.ssh_key_path]).done,
    );
    me.env.SSH_AUTH_SOCK = join(me.directory, 'agent');
    const agent = launch('ssh-agent', ['-D', '-a', me.env.SSH_AUTH_SOCK]);
    onTestFinished(() => void agent.child.kill());
    const plan = (edit) => me.keelson('plan', ...me.file(edit));
    const byAgentAlone = (spec) => Object.assign(spec, { ssh_key_path: undefined, ssh_agent_auth: true });

    expect((await plan()).stderr).toMatch(/key: The key is encrypted. Load it with 'ssh-add'/);
    const asked = me.startOnTerminal('plan', ...me.file());
    await eventually(() => expect(asked.seen.stdout).toContain('Passphrase of'));
    asked.child.stdin.write('open sesame\n');
    expect(await asked.done).toMatchObject({ code: 2, stdout: expect.not.stringContaining('sesame') });

    succeeded(await me.inLab(['ssh-add', world.lab.sshKeyPath]).done);
    expect([(await plan()).code, (await plan(byAgentAlone)).code]).toEqual([2, 2]);
    agent.child.kill();
    await agent.done;
    expect((await plan(byAgentAlone)).stderr).toContain('The SSH agent did not sign');
  });

  it("names each host and the offset when the workstation's clock is hours out", async () => {
    const me = world.newOperator();
    const early = me.write('clock.mjs', 'const now = Date.now; Date.now = () => now() - 3 * 3600_000;');
    const server = me.inLab([process.execPath, '--import', early, 'dist/keelson.js', 'serve']);
    await eventually(() => expect(server.seen.stderr).toContain('Serving'));
    expect((await me.tryUp()).stderr).toMatch(
      /c1 .*clock is 10\d{3} s ahead.*w1 .*clock is 10\d{3} s ahead/s,
    );
  });

  it('has written nothing to any host so far', async () => {
    for (const host of HOSTS) {
      expect((await addedSince(host, untouched[host])).filter((line) => !line.includes('ssh_host_'))).toEqual(
        [],
      );
    }
  });

  it('installs no program whose checksum is wrong', async () => {
    const path = join(
      world.lab.mirrorDirectory,
      `dl.k8s.io/release/v1.34.3/bin/linux/${ARCH}/kube-scheduler.sha256`,
    );
    const right = readFileSync(path);
    writeFileSync(path, 'f'.repeat(64));
    onTestFinished(() => writeFileSync(path, right));
    await expectRefusal(undefined, 'c1', 'checksum of .*kube-scheduler is wrong', 'mirror');
    expect(await on('c1', "find /opt/keelson -path '*kube-scheduler*' -type f")).toBe('');
  });

  it('stops at the timeout that the spec sets', async () => {
    const { stderr } = await world.me.tryUp((spec) =>
      Object.assign(spec, { timeouts: { create: '1s', update: '1h' } }),
    );
    expect(stderr).toContain('did not finish within the 1 s');
    // It may have been cut off in the middle of its check of ports.
    for (const host of HOSTS)
      await eventually(async () => expect(await on(host, 'ss -Hltn')).not.toContain(':10250'));
    expect((await world.me.json('status', 'lab')).activeExecution).toBeUndefined();
  });

  it('finishes the same cluster after its engine is killed, again and again', async () => {
    const { me } = world;
    const { id } = await me.json('status', 'lab');
    // On a quick machine, the run that timed out has prepared the host already.
    await on('c1', 'rm -rf /opt/keelson/kube-*');
    let authority;
    for (const [host, job] of [
      ['c1', 'prepare'],
      ['c1', 'controlplane'],
      ['w1', 'node'],
    ]) {
      const up = me.start('up', '--yes', ...me.file());
      await on(
        host,
        `timeout 300 sh -c 'until ls /run/keelson-jobs/*-${job} 2>/dev/null; do sleep 0.05; done'`,
      );
      // The job may be one that the run which timed out has left, from before this command reached the engine.
      await eventually(() => expect(up.seen.stderr).toContain('Lock'));
      process.kill((await runningEngine(me.home)).pid, 'SIGKILL');
      expect((await up.done).stderr).toContain('engine stopped');
      if (job === 'controlplane') authority = await on('c1', 'cat /etc/keelson/etcd/ca.crt');
    }
    await me.up();
    expect(await me.readyNodes()).toEqual(HOSTS);
    expect((await me.json('status', 'lab')).id).toBe(id);
    expect(await on('c1', 'cat /etc/keelson/etcd/ca.crt')).toBe(authority);
    // All four commands followed one execution. The one before it is the one that timed out.
    const newest = (await me.json('executions', 'lab')).slice(0, 2);
    expect(newest.map((run) => run.status)).toEqual(['SUCCEEDED', 'FAILED']);
    await me.expectNoChanges();
  });

  it('never lets two simultaneous ups both write', async () => {
    const { me } = world;
    const withLevel = (v) => (spec) => Object.assign(spec.services.kubeproxy.extra_args, { v });
    const results = await Promise.all([1, 2].map((level) => me.tryUp(withLevel(level), '--json')));
    const runs = await Promise.all(
      results.map((result) => me.json('executions', 'lab', JSON.parse(succeeded(result)).id)),
    );
    const [first, second] = runs.toSorted((a, b) => a.generation - b.generation);

    expect(second.generation).toBe(first.generation + 1);
    const locked = second.progress.find((event) => event.step === 'Lock' && event.state === 'done');
    expect(locked.at >= first.progress.at(-1).at).toBe(true);
    expect(second.progress.some((event) => event.step === 'Lock' && event.state === 'waiting')).toBe(true);
    withLevel(runs.indexOf(second) + 1)(me.spec);
    await me.expectNoChanges();
  });

  it('ends a command that a cancelled run left behind, before it can write', async () => {
    const { me } = world;
    const files = () => on('w1', 'cat /etc/keelson/kubelet/environment /etc/keelson/kube-proxy/environment');
    // A job starts by taking this lock, so holding it keeps the job waiting with all its writes ahead of it.
    await on(
      'w1',
      'mkdir -p /run/keelson-jobs && systemd-run --unit holder flock /run/keelson-jobs sleep 600',
    );
    const stale = me.start(
      'up',
      '--yes',
      ...me.file((spec) => (spec.services.kubeproxy.extra_env = ['FROM=stale'])),
    );
    const job = await eventually(() => on('w1', 'ls /run/keelson-jobs | grep node'));
    await on('w1', `cp /run/keelson-jobs/${job}/script /run/stale-script`);
    succeeded(await me.keelson('cancel', 'lab'));
    expect((await stale.done).code).toBe(1);
    expect(await on('w1', `systemctl is-active keelson-job-${job}`)).toBe('active');

    await me.up();
    await on('w1', `! systemctl is-active keelson-job-${job} && systemctl stop holder`);
    // Had it only reached the host now, it would be turned away.
    expect(await on('w1', 'bash /run/stale-script || true')).toContain('A newer run has taken over');
    expect(await files()).not.toContain('stale');
    await me.expectNoChanges();
  });

  it('asks on a terminal, and changes nothing unless the answers are right', async () => {
    const { me } = world;
    const converse = async (args, ...answers) => {
      const terminal = me.startOnTerminal(...args);
      for (const [question, answer] of answers) {
        await eventually(() => expect(terminal.seen.stdout).toContain(question));
        terminal.child.stdin.write(answer);
      }
      return terminal.done;
    };
    const labelled = me.file((spec) => (spec.nodes[1].labels = { asked: 'yes' }));
    const withoutWorker = me.file((spec) => spec.nodes.pop());
    const { generation } = await me.json('status', 'lab');
    for (const refused of [
      await converse(['up', ...labelled], ['Apply this plan?', 'n\n']),
      await converse(['up', ...labelled], ['Apply this plan?', '\u0003']),
      await converse(['up', ...withoutWorker], ['Apply this plan?', 'y\n'], ['Type its name', 'y\n']),
      await converse(['destroy', 'lab'], ["Type the cluster's name", 'yes\n']),
    ]) {
      expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('Nothing was changed') });
    }
    expect((await me.json('status', 'lab')).generation).toBe(generation);

    succeeded(await converse(['up', ...labelled], ['Apply this plan?', 'y\n']));
    expect(await me.kubectl('get', 'node', 'w1', '-o=jsonpath={.metadata.labels.asked}')).toBe('yes');
  });

  it('refuses a stale copy of the home', async () => {
    const { me } = world;
    const stale = world.newOperator(me.spec);
    await eventually(async () => expect(await stopEngine(me.home)).toBe(true));
    cpSync(me.home.directory, stale.home.directory, {
      recursive: true,
      filter: (path) => path !== me.home.sockets,
    });
    me.spec.nodes[1].labels = { newer: 'yes' };
    await me.up();

    const restarted = await restartedDuring(HOSTS, async () => {
      for (const _ of [1, 2, 3])
        expect((await stale.tryUp()).stderr).toContain('stored state is older than the host');
    });
    expect(restarted).toEqual([]);
    await me.up();
  });

  it('stops at a changed host key, and goes on once the spec vouches for it', async () => {
    const { me } = world;
    await rebuildHost('w1');
    await expectRefusal(undefined, 'w1', 'host key has changed', 'host_key');
    await on('w1', 'test ! -e /var/lib/keelson');
    me.spec.nodes[1].host_key = await on('w1', 'cat /etc/ssh/ssh_host_ed25519_key.pub');
    expect((await me.up()).plan.notes.join()).toContain('w1: Was rebuilt');
    delete me.spec.nodes[1].host_key;
    await me.expectNoChanges();
  });

  it('forgets a dead host only when forced, and says that it was not cleaned', async () => {
    await powerOff('w1');
    const result = await world.me.keelson('destroy', 'lab', '--yes', '--force');
    succeeded(result);
    expect(result.stderr).toMatch(/w1 +NOT cleaned/);
    expect(await addedSince('c1', untouched.c1)).toEqual([]);
  });

  it('waits past its limit for a program that is at work, and not for one that is idle', async () => {
    const awaiting = (unit, work) =>
      on(
        'c1',
        `${[fenceScript, progressScript, componentsScript].join('\n')}
        systemd-run --quiet --unit ${unit} bash -c 'until ((SECONDS > 14)); do ${work}; done; touch /run/${unit}; sleep 99'
        (await_health ${unit} ${unit} 7 test -e /run/${unit} && echo healthy) || true
        systemctl stop ${unit}`,
      );
    const [busy, idle] = await Promise.all([awaiting('busy', ':'), awaiting('idle', 'sleep 1')]);
    expect(busy).toBe('healthy');
    expect(idle).toContain('idle is not healthy, and has made no progress for 7 s');
  });

  it('lets a long host command outlast the step that started it, and runs it once', async () => {
    const run = (script) => {
      const { file, args } = hostCommand('c1', ['bash', '-s']);
      return launch(file, args, { input: `{\n${script}\n} </dev/null` }).done;
    };
    const script = 'echo ran >>/run/runs; until [ -e /run/go ]; do sleep 0.1; done; echo finished';
    const job = { name: 'long', script, waitSeconds: 1, claim: { keysId: 'keys', clusterName: 'other' } };
    const attempt = () =>
      runJob(
        { label: 'c1', run },
        { clusterId: 'id', node: 'c1', epoch: 1, generation: 1, tenure: 0, revision: 0 },
        job,
      );

    await expect(attempt()).rejects.toThrow(PendingError);
    await expect(attempt()).rejects.toThrow(PendingError);
    await on('c1', 'touch /run/go');
    expect(await eventually(attempt)).toBe('finished\n');
    expect(await on('c1', 'cat /run/runs')).toBe('ran');
  });
});
