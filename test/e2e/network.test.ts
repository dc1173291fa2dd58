// The built-in network on the default versions, on hosts that are awkward in ways that people have reported.
import { beforeAll, expect, it } from 'vitest';
import { addedSince, denyAll, deployWeb, expectWebAnswers, footprint } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { hasScripts, makeAwkward, needsScripts } from '../support/upstream/awkward-hosts.ts';

const OUTSIDER = 'w3';

describeInLab('the built-in network', { controlPlanes: 1, workers: 3, current: true }, (world) => {
  const podField = (name, path) => world.me.kubectl('get', 'pod', name, `-o=jsonpath={${path}}`);
  const addressOfPod = (name) => podField(name, '.status.podIP');
  const fetchOn = (host, url) => on(host, `curl -sS --max-time 3 ${url} 2>&1 || true`);

  /** The words that run a host's program in the network of one of its pods. */
  async function inPod(host, name) {
    const record = `$(grep -l '"${await addressOfPod(name)}/' /var/lib/cni/results/keelson-*)`;
    return `nsenter --net=${await on(host, `grep -oE '/[a-z/]*/netns/[^"]+' ${record} | head -n 1`)}`;
  }

  /** How many bytes of one datagram reach the pod `web`. `launcher` and `address` say from where, and to what. */
  async function bytesArriving(host, launcher, address, size = 100, port = 9999) {
    const listen = `systemd-socket-activate --datagram --listen 0.0.0.0:9999 bash -c 'exec cat <&3'`;
    const heard = on(
      'w1',
      `{ timeout 4 ${await inPod('w1', 'web')} ${listen} 2>/dev/null || true; } | wc -c`,
    );
    await eventually(async () =>
      expect(await on('w1', `${await inPod('w1', 'web')} ss -Hlun`)).toContain(':9999'),
    );
    const send = `dd if=/dev/zero bs=${size} count=1 status=none >/dev/udp/${address}/${port}`;
    await on(host, `${launcher} bash -c '${send}'`);
    return Number(await heard);
  }

  async function isWebRefused() {
    const url = `http://${await addressOfPod('web')}:8080`;
    const { code, stderr } = await world.me.tryKubectl(
      'exec',
      'client',
      '--',
      'timeout',
      '5',
      'wget',
      '-qO-',
      url,
    );
    return code !== 0 && stderr.includes('refused');
  }

  let untouched;

  beforeAll(async () => {
    const { me } = world;
    me.spec.nodes = me.spec.nodes.filter((node) => node.hostname_override !== OUTSIDER);
    await on('c1', 'apt-get purge --yes -qq ipset');
    if (hasScripts) {
      await makeAwkward('w1', 'forward-reject');
      await makeAwkward('w1', 'mixed-mtu');
      await makeAwkward('w2', 'no-default-route');
    }
    untouched = await footprint('w2');
  });

  it('installs a missing package as part of the plan, unless the spec forbids it', async () => {
    const { me } = world;
    const refused = await me.tryUp((spec) => {
      spec.install_packages = false;
    });
    expect(refused.stderr).toMatch(/c1.*lacks these commands: ipset[\s\S]*apt-get install ipset/);
    const { hosts } = JSON.parse((await me.keelson('plan', ...me.file(), '--json')).stdout);
    const packages = hosts.map(
      ({ changes }) => changes.find(({ subject }) => subject === 'packages')?.details,
    );
    expect(packages).toEqual([['ipset'], undefined, undefined]);

    await me.up();
    await me.expectNoChanges();
    await deployWeb(me, world.lab.images.busybox, 'w1', 'w2');
  });

  it('runs etcd under an account of its own, and keeps resources back from pods', async () => {
    expect(await on('c1', 'ps -o user= -C etcd; stat -c "%U:%G %a" /var/lib/etcd')).toBe(
      'etcd\netcd:etcd 700',
    );
    const allocatable = async (name) => {
      const path = '-o=jsonpath={.status.allocatable.memory}';
      return Number.parseInt(await world.me.kubectl('get', 'node', name, path), 10);
    };
    const total = Number(await on('w1', "awk '/MemTotal/ { print $2 }' /proc/meminfo"));
    expect(await allocatable('w1')).toBeLessThan(total - 256 * 1024);
    expect(await allocatable('c1')).toBeLessThan(await allocatable('w1'));
    expect(
      await on('c1', 'journalctl -q -u keelson-containerd | grep -iE "migrat|unknown key" || true'),
    ).toBe('');
  });

  it('forward-reject: carries pod traffic behind a FORWARD chain that ends in REJECT', async (test) => {
    needsScripts(test);
    await expectWebAnswers(world.me);
    expect(await on('w1', 'iptables -S FORWARD | tail -n 1')).toContain('REJECT');
  });

  it('mixed-mtu: delivers datagrams of any size', async (test) => {
    needsScripts(test);
    const [client, web] = [await inPod('w2', 'client'), await addressOfPod('web')];
    for (const size of [1000, 1400, 3000]) expect(await bytesArriving('w2', client, web, size)).toBe(size);
  });

  it('no-default-route: lets the host reach a Service', async (test) => {
    needsScripts(test);
    expect(await fetchOn('w2', '-k https://10.43.0.1/version')).toContain('Unauthorized');
  });

  it("lets pods reach every node's kubelet", async () => {
    for (const host of ['c1', 'w1', 'w2']) {
      const url = `https://${world.addressOf(host)}:10250/metrics`;
      expect(await on('w2', `${await inPod('w2', 'client')} curl -ksS --max-time 5 ${url}`)).toBe(
        'Unauthorized',
      );
    }
  });

  it('lets a host outside the cluster reach no pod, by a route or by VXLAN, and no pod forge VXLAN', async () => {
    const { me } = world;
    const [node, web] = [world.addressOf('w1'), await addressOfPod('web')];
    const spec = { selector: { app: 'web' }, ports: [{ port: 9999, protocol: 'UDP' }] };
    await me.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'datagrams' }, spec });
    const service = await me.kubectl('get', 'service', 'datagrams', '-o=jsonpath={.spec.clusterIP}');
    const mac = await on('w1', 'cat /sys/class/net/keelson-vxlan/address');
    const client = await inPod('w2', 'client');
    const claimed = (await addressOfPod('client')).replace(/\d+$/, '250');
    const tunnel = (launcher) => `
      ${launcher} ip link add forged type vxlan id 1 remote ${node} dstport 8472
      ${launcher} ip link set forged up
      ${launcher} ip neighbour add ${web} lladdr ${mac} dev forged
      ${launcher} ip address add ${claimed}/32 dev forged
      ${launcher} ip route replace ${web} dev forged`;
    async function attempts() {
      await on(OUTSIDER, `ip route replace ${web} via ${node}; ip route replace ${service} via ${node}`);
      const arrived = {
        route: await bytesArriving(OUTSIDER, '', web),
        service: await bytesArriving(OUTSIDER, '', service),
      };
      await on(OUTSIDER, tunnel(''));
      await on('w2', tunnel(client));
      arrived.vxlan = await bytesArriving(OUTSIDER, '', web);
      arrived.forged = await bytesArriving('w2', client, web);
      await on(OUTSIDER, 'ip link delete forged');
      await on('w2', `${client} ip link delete forged`);
      return arrived;
    }
    expect(await attempts()).toEqual({ route: 0, service: 0, vxlan: 0, forged: 0 });
    expect(await fetchOn(OUTSIDER, `http://${node}:30080`)).toBe('hello');
    expect(await fetchOn(OUTSIDER, `http://${node}:8081`)).toBe('hello');

    // The same attempts succeed without the rules, so it is those that stopped them.
    for (const host of ['w1', 'w2']) await on(host, 'systemctl stop keelson-network; iptables -t mangle -F');
    expect(await attempts()).toEqual({ route: 100, service: 100, vxlan: 100, forged: 100 });
    for (const host of ['w1', 'w2']) await on(host, 'systemctl start keelson-network');
  });

  it('vxlan-routes-lost: mends the routes', async (test) => {
    needsScripts(test);
    await makeAwkward('w1', 'vxlan-routes-lost');
    await expectWebAnswers(world.me);
  });

  it('mends its device, its bridge and its CNI file, and restarts only the pod that lost its link', async () => {
    const restarts = (name) => podField(name, '.status.containerStatuses[0].restartCount');
    const file = '/run/keelson/cni/10-keelson.conflist';
    await on('w1', `ip link delete keelson-vxlan; ip link delete keelson0; rm ${file}`);
    await on('w2', `${await inPod('w2', 'client')} ip link delete eth0`);
    await expectWebAnswers(world.me);
    expect(await on('w1', `cat ${file}`)).toContain('keelson0');
    expect(await restarts('web')).toBe('0');
    await eventually(async () => expect(await restarts('client')).toBe('1'));
  });

  it("enforces NetworkPolicy, and leaves others' sets of addresses alone", async () => {
    const { me } = world;
    const expectRefused = (expected) => eventually(async () => expect(await isWebRefused()).toBe(expected));
    await on('w1', 'ipset create owners hash:ip && ipset add owners 192.0.2.1');
    expect(await isWebRefused()).toBe(false);
    await me.apply(denyAll());
    await expectRefused(true);
    await on('w1', 'ipset flush owners');
    await me.kubectl('delete', 'networkpolicy', 'deny-all');
    await expectRefused(false);
    await me.apply(denyAll());
    await expectRefused(true);
    expect(await on('w1', 'ipset save owners')).not.toContain('192.0.2.1');
  });

  it('nftables-flush: brings back the policies, the Services and the host ports', async (test) => {
    needsScripts(test);
    const { me } = world;
    const node = world.addressOf('w1');
    await makeAwkward('w1', 'nftables-flush');
    await eventually(async () => expect(await isWebRefused()).toBe(true));
    await me.kubectl('delete', 'networkpolicy', 'deny-all');
    for (const port of [8081, 30_080])
      await eventually(async () => expect(await fetchOn(OUTSIDER, `http://${node}:${port}`)).toBe('hello'));
    await makeAwkward('w1', 'forward-reject');
  });

  it('names the policies that cease or start to apply, as the spec turns the enforcer off and on', async () => {
    const { me } = world;
    await me.apply(denyAll());
    await eventually(async () => expect(await isWebRefused()).toBe(true));
    const planned = async () => (await me.keelson('plan', ...me.file())).stdout;

    me.spec.network = { enforce_policy: false };
    expect(await planned()).toContain('will cease to apply: default/deny-all');
    await me.up();
    await expectWebAnswers(me);
    expect(
      await on('w1', '{ iptables-save; ipset list -name; } | grep -E "KUBE-(ROUTER|SRC|DST)" || true'),
    ).toBe('');

    delete me.spec.network;
    expect(await planned()).toContain('will start to apply: default/deny-all');
    await me.up();
    await eventually(async () => expect(await isWebRefused()).toBe(true));
  });

  it('leaves nothing of itself behind', async () => {
    succeeded(await world.me.keelson('destroy', 'lab', '--yes'));
    expect(await addedSince('w2', untouched)).toEqual([]);
    expect(await on('w2', 'ipset list -name')).toBe('');
    expect(await on('c1', 'getent passwd etcd || getent group etcd || true')).toBe('');
  });
});
