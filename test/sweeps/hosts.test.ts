import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  everythingWritten,
  linesOfKeys,
  placesHolding,
  secretsOnHosts,
} from '../support/cluster/secret-search.ts';
import { addedSince, deployWeb, expectWebAnswers, footprint } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

describeInLab('a single node', { controlPlanes: 1, workers: 0 }, (world) => {
  it('runs everything, as root, on its own ranges and domain', async () => {
    const { me, lab } = world;
    await on(
      'c1',
      'install -d -m 700 /root/.ssh && cp /home/ops/.ssh/authorized_keys /root/.ssh/ && rm /usr/bin/sudo',
    );
    me.spec.nodes[0].user = 'root';
    Object.assign(me.spec.services, {
      'kube-api': {
        service_cluster_ip_range: '10.96.0.0/20',
        always_pull_images: true,
        extra_args: { 'enable-admission-plugins': 'LimitRanger' },
      },
      'kube-controller': { cluster_cidr: '10.200.0.0/20' },
      kubelet: {
        ...me.spec.services.kubelet,
        cluster_domain: 'edge.internal',
        extra_args: { 'node-labels': 'from=kubelet' },
      },
    });
    me.spec.network = { ...me.spec.network, mtu: 1300 };
    await me.up();

    await deployWeb(me, lab.images.busybox, 'c1', 'c1');
    await expectWebAnswers(me, 'edge.internal');
    expect(
      await me.kubectl(
        'get',
        'pod',
        'web',
        '-o=jsonpath={.status.podIP} {.spec.containers[0].imagePullPolicy}',
      ),
    ).toMatch(/^10\.200\.0\.\d+ Always$/);
    expect(await me.kubectl('exec', 'web', '--', 'cat', '/sys/class/net/eth0/mtu')).toBe('1300');
    expect(await me.kubectl('get', 'node', 'c1', '-o=jsonpath={.metadata.labels.from}')).toBe('kubelet');
    await me.expectNoChanges();
  });

  it('hands a process its flags and variables as text', async () => {
    const { me } = world;
    const text = `a b "c" 'd' $HOME \${X} %n \\n \`id\` $(touch /pwned) ; # é`;
    me.spec.services.scheduler = { extra_env: [`ODD=${text}`] };
    me.spec.services['kube-controller'].extra_args = { 'cluster-name': text };
    await me.up();
    const read = (unit, file) =>
      on('c1', `tr '\\0' '\\n' </proc/$(systemctl show -P MainPID ${unit})/${file}`);
    expect((await read('kube-scheduler', 'environ')).split('\n')).toContain(`ODD=${text}`);
    expect((await read('kube-controller-manager', 'cmdline')).split('\n')).toContain(
      `--cluster-name=${text}`,
    );
    await on('c1', 'test ! -e /pwned');
  });

  it('never starts etcd empty once it has served', async () => {
    await on('c1', 'systemctl stop etcd && mv /var/lib/etcd /var/lib/etcd.away && ! systemctl start etcd');
    const { code, stderr } = await world.me.tryUp();
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('Its etcd data is gone') });
    await on('c1', 'test ! -e /var/lib/etcd && mv /var/lib/etcd.away /var/lib/etcd');
    await eventually(() => world.me.kubectl('get', 'pod', 'web'));
  });
});

describeInLab(
  'etcd on hosts of its own, behind a bastion',
  { controlPlanes: 1, workers: 1, etcd: 3, bastion: true },
  (world) => {
    it('cannot be reached without the bastion', async () => {
      const { code, stderr } = await world.me.tryUp((spec) => delete spec.bastion_host);
      expect({ code, stderr }).toEqual({
        code: 1,
        stderr: expect.stringMatching(/e1 .*unreachable over SSH/),
      });
    });

    it('is built through the bastion alone', async () => {
      const { me, lab } = world;
      await on('c1', `iptables -A INPUT -s ${lab.gateway} -p tcp --dport 6443 -j REJECT`);
      await me.up();
      await on('c1', `iptables -D INPUT -s ${lab.gateway} -p tcp --dport 6443 -j REJECT`);

      expect(await me.readyNodes()).toEqual(['c1', 'e1', 'e2', 'e3', 'w1']);
      expect(await me.kubectl('get', 'node', 'e1', '-o=jsonpath={.spec.taints[*].effect}')).toBe('NoExecute');
      expect(await on('c1', 'ls /etc/keelson')).not.toContain('etcd');
      expect(await on('e1', 'ls /etc/keelson')).not.toContain('apiserver');
      await deployWeb(me, lab.images.busybox, 'w1', 'c1');
      await expectWebAnswers(me);
      expect(await me.kubectl('logs', 'web')).toBe('serving');
    });

    it('restarts etcd one member at a time, and not when that would lose quorum', async () => {
      const { me } = world;
      me.spec.services.etcd = { extra_args: { 'snapshot-count': 5000 } };
      await on('e3', 'iptables -A INPUT -p tcp -m multiport --dports 2379,2380 -j REJECT');
      const running = await on('e1', 'systemctl show -P InvocationID etcd');
      const { code, stderr } = await me.tryUp();
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/e1 .*would lose quorum/) });
      expect(await on('e1', 'systemctl show -P InvocationID etcd')).toBe(running);

      await on('e3', 'iptables -D INPUT -p tcp -m multiport --dports 2379,2380 -j REJECT');
      expect((await me.up()).plan.waves.etcd).toEqual([['e1'], ['e2'], ['e3']]);
      expect(await on('e1', 'systemctl show -P InvocationID etcd')).not.toBe(running);
      await me.expectNoChanges();
    });

    it('makes a worker a control plane, and a worker again', async () => {
      const { me } = world;
      const w1 = me.spec.nodes.find((node) => node.hostname_override === 'w1');
      w1.role = ['controlplane', 'worker'];
      await me.up();
      expect(await me.readyNodes(`--server=https://${w1.address}:6443`)).toHaveLength(5);
      w1.role = ['worker'];
      await me.up();
      expect(await on('w1', 'ls /etc/keelson /etc/systemd/system')).not.toMatch(
        /apiserver|controller-manager/,
      );
      await expectWebAnswers(me);
      await me.expectNoChanges();
    });
  },
);

describeInLab('hosts as users have them', { controlPlanes: 1, workers: 1 }, (world) => {
  const secret = (name) => `${name}-${randomBytes(9).toString('hex')}`;
  const secrets = { proxy: secret('proxy'), token: secret('token'), passphrase: secret('phrase') };
  const HOSTS = ['c1', 'w1'];
  let before;
  let firewall;
  const firewallOf = () =>
    on('w1', 'firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones');

  it('builds with firewalld, NetworkManager, resolved, Docker, noexec, fish, a capital name, a proxy and a private CA', async () => {
    const { me, lab } = world;
    const { secure } = lab;
    const containerd = `${lab.mirror}/github.com/containerd/containerd/releases/download/v${lab.versions.containerd}`;
    await on(
      'c1',
      `
      printf 'Port 8888\\nBasicAuth keelson ${secrets.proxy}\\nLogFile "/run/proxy.log"\\nLogLevel Connect\\n' >/run/proxy.conf
      systemd-run --unit proxy tinyproxy -d -c /run/proxy.conf`,
    );
    await on(
      'w1',
      `
      mkdir -p /etc/systemd/resolved.conf.d && printf '[Resolve]\\nDNS=${lab.gateway}\\n' >/etc/systemd/resolved.conf.d/dns.conf
      systemctl start firewalld NetworkManager systemd-resolved
      ln -sf /run/systemd/resolve/stub-resolv.conf /etc/resolv.conf
      firewall-cmd --add-port 1234/tcp && firewall-cmd --permanent --add-port 10250/tcp
      mount -o remount,bind,noexec /tmp && mount -o remount,bind,noexec /var
      curl -fsS ${containerd}/containerd-${lab.versions.containerd}-linux-$(dpkg --print-architecture).tar.gz | tar -xz -C /usr/local
      mkdir -p /var/lib/docker && echo image >/var/lib/docker/data && iptables -P FORWARD DROP
      systemd-run --unit containerd --property Type=notify /usr/local/bin/containerd
      iptables -A OUTPUT -d ${lab.gateway} -p tcp --syn -j REJECT`,
    );
    await on('w1', `echo 'echo Welcome; echo to this host >&2' >/home/ops/.bashrc`);
    await on(
      'c1',
      `chsh -s /usr/bin/fish ops; echo 'echo Ahoy' >/etc/fish/conf.d/greeting.fish; hostname Node-A`,
    );
    Object.assign(me.spec.nodes[0], { hostname_override: 'C1', labels: { site: 'a' } });
    before = await footprint('w1');
    firewall = await firewallOf();

    const keyPath = `${me.directory}/key`;
    succeeded(
      await me.inLab([
        'sh',
        '-c',
        `cp ${lab.sshKeyPath} ${keyPath} && ssh-keygen -q -p -N ${secrets.passphrase} -f ${keyPath}`,
      ]).done,
    );
    me.env = { KEY_PASSPHRASE: secrets.passphrase, REGISTRY_PASSWORD: secure.password };
    const secured = (image) => image.replace(lab.registry, secure.registry);
    Object.assign(me.spec, {
      ssh_key_path: keyPath,
      ssh_key_passphrase: { env: 'KEY_PASSPHRASE' },
      trusted_ca: { file: secure.caPath },
      proxy: { https_proxy: `http://keelson:${secrets.proxy}@${world.addressOf('c1')}:8888` },
      private_registries: [
        { url: secure.registry, user: secure.user, password: { env: 'REGISTRY_PASSWORD' } },
      ],
      system_images: Object.fromEntries(
        Object.entries(me.spec.system_images).map(([name, image]) => [name, secured(image)]),
      ),
    });
    me.spec.artifacts.mirror = secure.mirror;
    me.spec.services.scheduler = { extra_env: [`API_TOKEN=${secrets.token}`] };

    const untrusted = await me.tryUp((spec) => delete spec.trusted_ca);
    expect({ code: untrusted.code, stderr: untrusted.stderr }).toEqual({
      code: 1,
      stderr: expect.stringContaining('set trusted_ca'),
    });
    const docker = await on('w1', 'systemctl show -P InvocationID containerd');
    await me.up();

    await deployWeb(me, secured(lab.images.busybox), 'w1', 'c1');
    await expectWebAnswers(me);
    expect(await on('c1', `curl -fsS http://${world.addressOf('w1')}:30080`)).toBe('hello');
    expect(await on('w1', 'grep resolvConf /etc/keelson/kubelet/config.yaml')).toContain(
      '/run/systemd/resolve/resolv.conf',
    );
    expect(await me.readyNodes('-l', 'site=a')).toEqual(['c1']);
    expect(await on('w1', 'NetworkManager --print-config')).toContain('interface-name:keelson*');
    expect(await on('w1', 'systemctl show -P InvocationID containerd')).toBe(docker);
    await me.expectNoChanges();
  });

  it('lets no secret into histories, logs, the table, plans, errors or command lines', async () => {
    const { me, lab } = world;
    const key = readFileSync(lab.sshKeyPath, 'utf8');
    // Errors that are likely to quote a secret: a component that repeats its flag, and specs that are broken near one.
    const failures = [
      await me.tryUp((spec) => (spec.services.scheduler.extra_args = { vmodule: secrets.token })),
      await me.tryUp((spec) => (spec.ssh_key_path = key)),
      await me.tryUp((spec) => (spec.proxy.https_proxy = `gopher://keelson:${secrets.proxy}@proxy`)),
      await me.inLab(
        [process.execPath, 'dist/keelson.js', 'validate', '-f', '-'],
        `ssh_key_passphrase: "${secrets.passphrase}\nnodes: [`,
      ).done,
    ];
    expect(failures.map(({ code }) => code)).toEqual([1, 1, 1, 1]);
    expect(failures[0].stderr).toContain('invalid argument "********"');
    expect(succeeded(await me.keelson('diagnose', 'lab'))).toContain('invalid argument "********"');
    me.transcript.push(failures[3].stdout, failures[3].stderr);
    await me.json('validate', ...me.file());
    const louder = me.file((spec) => (spec.services.scheduler.extra_args = { v: 2 }));
    expect((await me.keelson('plan', '--json', ...louder)).code).toBe(2);
    await me.up();
    await me.json('status', 'lab');
    for (const { id } of await me.json('executions', 'lab')) await me.json('executions', 'lab', id);

    const kubeconfigKey = atob(/client-key-data: (\S+)/.exec(readFileSync(me.kubeconfig, 'utf8'))[1]);
    const keys = linesOfKeys([key, readFileSync(me.spec.ssh_key_path, 'utf8'), kubeconfigKey].join('\n'));
    const onHosts = await secretsOnHosts(HOSTS);
    expect(onHosts.length).toBeGreaterThan(30);
    const places = await everythingWritten(me, HOSTS);
    const used = [
      ...onHosts,
      ...keys,
      secrets.proxy,
      secrets.passphrase,
      lab.secure.password,
      'PRIVATE KEY-----',
    ];
    expect(placesHolding(places, used)).toEqual([]);
    // The scheduler itself logged the flag that it was given. Keelson must not have passed that on.
    expect(placesHolding(places, [secrets.token])).toEqual(['journal of c1']);
    const withSummary = placesHolding(places, ['2 of 2 nodes are Ready']);
    expect(withSummary).toEqual(
      expect.arrayContaining(['table', 'terminal', me.home.log, expect.stringContaining('/executions/')]),
    );
  });

  it('opens firewalld to the other nodes alone, and closes what an earlier Keelson opened to anyone', async () => {
    const { me } = world;
    const listed = (what) => on('w1', `firewall-cmd --list-${what}; firewall-cmd --permanent --list-${what}`);
    await on(
      'w1',
      `for scope in --permanent ''; do
        firewall-cmd $scope --add-port 8472/udp
        echo "public port 8472/udp $scope" >>/var/lib/keelson/firewalld
      done
      rm -r /etc/keelson/firewall`,
    );
    await me.up();
    expect(await listed('ports')).not.toContain('8472');
    expect(await listed('ports')).toContain('10250/tcp');
    const rule = (port) => `rule family="ipv4" source address="${world.addressOf('c1')}" port ${port} accept`;
    const rules = [rule('port="10250" protocol="tcp"'), rule('port="8472" protocol="udp"')];
    expect((await listed('rich-rules')).split('\n').sort()).toEqual([...rules, ...rules].sort());
    await expectWebAnswers(me);
  });

  it("leaves Docker's containerd and data, and the owner's firewall, as they were", async () => {
    succeeded(await world.me.keelson('destroy', 'lab', '--yes'));
    // firewalld keeps a copy of each zone that it has changed, and NetworkManager writes its own files on a reload.
    expect(
      (await addedSince('w1', before)).filter((line) => !/firewalld\/zones|run\/NetworkManager/.test(line)),
    ).toEqual([]);
    expect(await firewallOf()).toBe(firewall);
    expect(await on('w1', 'cat /var/lib/docker/data && /usr/local/bin/ctr version >/dev/null')).toBe('image');
    expect(await on('w1', 'iptables -S')).toMatch(/FORWARD DROP[\s\S]*OUTPUT .* REJECT/);
  });
});
