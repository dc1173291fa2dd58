// Hosts whose sshd, units or files are awkward in ways that people have reported.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { describeInLab, eventually, launch, on, succeeded } from '../support/lab.ts';
import { makeAwkward, needsScripts } from '../support/upstream/awkward-hosts.ts';

const BASTION = 'w12';
const KUBEADM = '/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf';
const PLAN_HAS_CHANGES = 2;

describeInLab('awkward hosts', { controlPlanes: 1, workers: 12 }, (world) => {
  function operatorOf(...names) {
    const me = world.newOperator();
    me.spec.nodes = me.spec.nodes.filter((node) => names.includes(node.hostname_override));
    return me;
  }
  const plan = (me, edit) => me.keelson('plan', ...me.file(edit), '--json');
  function plannedHosts({ code, stdout, stderr }) {
    expect(code, stderr).toBe(PLAN_HAS_CHANGES);
    return JSON.parse(stdout).hosts.map(({ name }) => name);
  }
  async function expectRefused(me, host, words) {
    for (const command of [['plan'], ['up', '--yes']]) {
      const { code, stderr } = await me.keelson(...command, ...me.file());
      expect([code, stderr]).toEqual([1, expect.stringMatching(new RegExp(`${host} .*${words}`))]);
    }
    for (const each of ['c1', host]) await on(each, '[[ ! -e /var/lib/keelson && ! -e /opt/keelson ]]');
  }

  it('bastion-maxstartups: inspects twelve hosts over one connection to the bastion', async (test) => {
    needsScripts(test);
    await makeAwkward(BASTION, 'bastion-maxstartups');
    const names = world.lab.hosts.map(({ name }) => name).filter((name) => name !== BASTION);
    const me = operatorOf(...names);
    me.spec.bastion_host = { address: world.addressOf(BASTION), user: 'ops' };
    expect(plannedHosts(await plan(me))).toEqual(names);
    expect(names).toHaveLength(12);
    expect(await on(BASTION, 'journalctl -q -u ssh')).not.toMatch(/drop connection/);
  });

  it('sshd-group-exchange: inspects that host and the others', async (test) => {
    needsScripts(test);
    await makeAwkward('w1', 'sshd-group-exchange');
    expect(plannedHosts(await plan(operatorOf('c1', 'w1', 'w2', 'w3')))).toEqual(['c1', 'w1', 'w2', 'w3']);
  });

  it('agent-many-keys: asks the agent for the one key, and dials once if it has to try all', async (test) => {
    needsScripts(test);
    await makeAwkward('w2', 'agent-many-keys');
    const me = operatorOf('c1', 'w2');
    const copy = async (name) => me.write(name, `${await on('w2', `cat /root/many-keys/${name}`)}\n`);
    const held = await Promise.all(
      [...[1, 2, 3, 4, 5, 6, 7, 8].map((n) => `other-${n}`), 'right.plain'].map(copy),
    );
    me.env.SSH_AUTH_SOCK = join(me.directory, 'agent');
    const agent = launch('ssh-agent', ['-D', '-a', me.env.SSH_AUTH_SOCK]);
    onTestFinished(() => void agent.child.kill());
    await eventually(async () => succeeded(await me.inLab(['ssh-add', ...held]).done));
    me.spec.nodes[1].ssh_key_path = await copy('right');
    expect(plannedHosts(await plan(me))).toEqual(['c1', 'w2']);

    const { stderr } = await plan(me, (spec) => {
      Object.assign(spec.nodes[1], { ssh_key_path: undefined, ssh_agent_auth: true });
      spec.nodes[0].ssh_key_path = spec.ssh_key_path;
      delete spec.ssh_key_path;
    });
    expect(stderr).toMatch(/w2 .*It refused the SSH key.*Too many authentication failures/);
    // sshd logs this before it hangs up, but the journal takes a moment.
    const count = "journalctl -q -u ssh | grep -c 'maximum authentication attempts exceeded'";
    expect(await eventually(() => on('w2', count), 30_000)).toBe('1');
  });

  it('reports a login that PAM denies as refused', async () => {
    await on('w6', 'chage --expiredate 1 ops');
    expect((await plan(operatorOf('c1', 'w6'))).stderr).toMatch(/w6 .*It ended the login of user "ops"/);
  });

  it('kubelet-drop-in: refuses the host and names the drop-in, before anything is written', async (test) => {
    needsScripts(test);
    await makeAwkward('w3', 'kubelet-drop-in');
    await expectRefused(operatorOf('c1', 'w3'), 'w3', KUBEADM);
  });

  it('no-resolv-conf: refuses the host and names the file', async (test) => {
    needsScripts(test);
    await makeAwkward('w4', 'no-resolv-conf');
    await expectRefused(operatorOf('c1', 'w4'), 'w4', '/etc/resolv.conf');
  });

  it("refuses a host whose routes the cluster's would take, or that has none to the Services", async () => {
    await on('w5', `ip route add 10.42.7.0/24 via ${world.lab.gateway}; ip route delete default`);
    const { stderr } = await plan(operatorOf('c1', 'w5'), (spec) => {
      spec.network = { plugin: 'flannel' };
    });
    expect(stderr).toMatch(/w5 .*a route to 10.42.7.0\/24.*w5 .*no route to the Service range/s);
    expect(stderr).not.toMatch(/c1 .*route/);
  });

  it("builds a cluster from the user's ~/.ssh, and repairs it around what overrides its units", async () => {
    const me = operatorOf('c1', 'w1');
    succeeded(await me.inLab(['mkdir', join(me.directory, '.ssh')]).done);
    const wrongKey = ['ssh-keygen', '-q', '-t', 'ecdsa', '-N', '', '-f', join(me.directory, '.ssh/id_rsa')];
    succeeded(await me.inLab(wrongKey).done);
    me.write('.ssh/id_ed25519', readFileSync(world.lab.sshKeyPath));
    const aliases = ['c1', 'w1'].map((name) => `Host ${name}\n  HostName ${world.addressOf(name)}\n`);
    me.write(
      '.ssh/config',
      `${aliases.join('')}Host c1 w1\n  User ops\n  ProxyJump ops@${world.addressOf(BASTION)}\n`,
    );
    const scan = ['ssh-keyscan', '-H', '-t', 'ed25519', world.addressOf('c1'), world.addressOf('w1')];
    me.write('.ssh/known_hosts', succeeded(await me.inLab(scan).done));
    me.spec.nodes = me.spec.nodes.map(({ hostname_override: address, role }) => ({ address, role }));
    delete me.spec.ssh_key_path;
    const harmless = '/etc/systemd/system/kube-proxy.service.d/limits.conf';
    await on('w1', `install -D /dev/stdin ${harmless} <<<$'[Service]\\nCPUWeight=200'`);
    await me.up();
    expect(await me.readyNodes()).toEqual(['c1', 'w1']);
    const unchanged = await me.json('plan', ...me.file());
    expect(unchanged).toMatchObject({ hasChanges: false, differences: [] });
    expect(unchanged.notes.join()).toContain(harmless);

    const replacing = '/run/systemd/system/kubelet.service.d/debug.conf';
    await on(
      'w1',
      `install -D /dev/stdin ${replacing} <<<$'[Service]\\nExecStart=\\nExecStart=/bin/false'
      systemctl mask --runtime keelson-containerd
      systemctl stop kube-proxy && ln -sf /dev/null /etc/systemd/system/kube-proxy.service && systemctl daemon-reload`,
    );
    expect(await on('w1', 'systemctl show -p LoadState --value keelson-containerd')).toBe('loaded');
    const repair = await me.keelson('reconcile', 'lab');
    expect(succeeded(repair) + repair.stderr).toContain(`${replacing} overrides ExecStart`);
    await on('w1', 'systemctl is-active kube-proxy');
    const { stderr } = await me.tryUp();
    await on('w1', /run there: (.*)/.exec(stderr)[1]);
    await me.expectNoChanges();
  });
});
