import { X509Certificate } from 'node:crypto';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { powerOff, powerOn } from '../../infra/lab/index.ts';
import { browserUnavailableReason, button, pageOf, panel, shows } from '../support/browser.ts';
import {
  addedSince,
  deployWeb,
  expectWebAnswers,
  footprint,
  pod,
  restartedDuring,
} from '../support/cluster/workloads.ts';
import { describeInLab, eventually, launch, on, succeeded } from '../support/lab.ts';

const SERVERS = ['c1', 'c2', 'c3'];
const IS_SWEEP = Boolean(process.env.KEELSON_SWEEP);
/** Each takes over a minute, so only the sweeps lose them all in turn. */
const LOST = IS_SWEEP ? SERVERS : ['c1'];
const HOSTS = [...SERVERS, 'w1', 'w2'];

const etcdctl = `/opt/keelson/etcd-*/bin/etcdctl --endpoints https://127.0.0.1:2379 --cacert /etc/keelson/etcd/ca.crt`;

describeInLab('three control planes and two workers', { controlPlanes: 3, workers: 2 }, (world) => {
  const untouched = {};
  const through = (server) => `--server=https://${world.addressOf(server)}:6443`;

  it('is built by npm start, which shows a pod answering and what to do next', async () => {
    const { me } = world;
    me.spec = world.labSpec();
    for (const host of HOSTS) untouched[host] = await footprint(host);
    const env = { ...process.env, KEELSON_HOME: me.home.directory };
    const result = await launch('npm', ['start'], { env }).done;

    const output = succeeded(result);
    expect(output).toMatch(
      /A pod on w2 asked http:\/\/web\.\S+\.svc\.cluster\.local, and pod "web" on w1 answered/,
    );
    expect(output).toContain('Agent=True (Connected)');
    expect(output).toMatch(
      /Agent \S+ reported at \S+\n {2}Kubernetes v1\.34\S+\n {2}\d of \d nodes are Ready/,
    );
    expect(output).toMatch(/Take it down: +\S+ lab down/);
    expect(result.stderr).toMatch(/Provision etcd c2 +installed etcd/);
    const advice = /Use kubectl: +(.+)/.exec(output)[1];
    const nodes = succeeded(await launch('sh', ['-c', advice], { env }).done);
    expect(nodes.match(/ Ready /g)).toHaveLength(5);
    await me.fetchKubeconfig();
    expect(output).toMatch(/See it in a browser: +\S+ lab console/);
    expect(output).not.toContain('keelson-agent: 0 of 1');
  });

  it.skipIf(browserUnavailableReason())('is shown in Chromium by a console outside the lab', async () => {
    const { me } = world;
    const env = { ...process.env, ...me.ownHome, KEELSON_HOME: me.home.directory };
    const page = await pageOf(launch(process.execPath, [me.cli, 'lab', 'console'], { env }), '/clusters/lab');
    await shows(panel(page, 'Workers'), '2 of 2 ready');
    await button(page, 'Check').click();
    await button(page, 'Check now').click();
    await shows(page.getByLabel('Execution status'), 'Succeeded', 120_000);
  });

  it('serves a pod by DNS name from another node, with logs, exec, node ports and host ports', async () => {
    const { me, lab } = world;
    await deployWeb(me, lab.images.busybox, 'w1', 'w2');
    await expectWebAnswers(me);
    expect(await me.kubectl('logs', 'web')).toBe('serving');
    expect(await on('c1', `curl -fsS http://${world.addressOf('w2')}:30080`)).toBe('hello');
    expect(await on('c1', `curl -fsS http://${world.addressOf('w1')}:8081`)).toBe('hello');
    // The lab's gateway has no route to pods, so it can only answer traffic that was masqueraded.
    expect(await me.kubectl('exec', 'client', '--', 'wget', '-qO-', `http://${lab.registry}/v2/`)).toBe('{}');
  });

  it('reports its state, outputs and executions', async () => {
    const { me } = world;
    const status = await me.json('status', 'lab');
    expect(status.conditions.map((c) => `${c.type}=${c.status}`)).toEqual([
      'Ready=True',
      'Reconciling=False',
      'Stalled=False',
    ]);
    expect(
      status.nodes.map((node) => `${node.name} ${node.state} ${node.kubeletVersion.slice(0, 5)}`),
    ).toEqual(HOSTS.map((host) => `${host} Ready v1.34`));
    await eventually(async () => {
      const { inventory } = (await me.json('status', 'lab')).agent;
      expect(inventory).toMatchObject({ nodes: { total: 5, ready: 5 }, workloads: { total: 2, ready: 2 } });
    });
    const outputs = await me.json('outputs', 'lab');
    expect(outputs.apiServerUrl).toBe(`https://${world.addressOf('c1')}:6443`);
    expect(outputs.workerHosts.map((host) => host.nodeName)).toEqual(['w1', 'w2']);
    const execution = (await me.json('executions', 'lab')).at(-1);
    expect(execution).toMatchObject({ operation: 'converge', status: 'SUCCEEDED', generation: 1 });
    expect(succeeded(await me.keelson('executions', 'lab', execution.id))).toMatch(
      /Verify +5 of 5 nodes are Ready/,
    );
  });

  it('keeps its three authorities apart, and gives each node a certificate of its own', async () => {
    const read = async (host, path) => new X509Certificate(await on(host, `cat /etc/keelson/${path}`));
    const authorities = await Promise.all(
      ['ca', 'etcd-ca', 'front-proxy-ca'].map((ca) => read('c1', `kube-apiserver/${ca}.crt`)),
    );
    expect(new Set(authorities.map((ca) => ca.fingerprint256)).size).toBe(3);
    for (const host of HOSTS) {
      expect((await read(host, 'kubelet/kubelet-client.crt')).subject).toBe(
        `O=system:nodes\nCN=system:node:${host}`,
      );
    }
    const asKubelet =
      '--cert /etc/keelson/kubelet/kubelet-client.crt --key /etc/keelson/kubelet/kubelet-client.key';
    expect(await on('c1', `${etcdctl} ${asKubelet} --command-timeout 2s get / 2>&1 || echo refused`)).toMatch(
      /refused$/,
    );
    expect(await on('w1', 'ls /etc/keelson')).not.toMatch(/apiserver|etcd|controller/);
    expect(await on('w1', 'stat -c %a /etc/keelson')).toBe('700');
  });

  it('encrypts Secrets at rest, audits, confines nodes and turns anonymous callers away', async () => {
    const { me } = world;
    await me.kubectl('create', 'secret', 'generic', 'probe', '--from-literal=value=plain-as-day');
    const asEtcd = '--cert /etc/keelson/etcd/etcd.crt --key /etc/keelson/etcd/etcd.key';
    const stored = await on('c2', `${etcdctl} ${asEtcd} get /registry/secrets/default/probe`);
    expect(stored).toContain('k8s:enc:secretbox:v1:key1');
    expect(stored).not.toContain('plain-as-day');
    const audit = await on(
      'c1',
      `grep '"resource":"secrets".*"name":"probe"' /var/log/kube-audit/audit-log.json`,
    );
    expect(audit).toContain('keelson:admins');
    expect(audit).not.toContain(btoa('plain-as-day'));

    const keys = '/etc/keelson/kubelet/kubelet-client';
    const asNode = (path, options = '') =>
      on(
        'w1',
        `curl -ks --cert ${keys}.crt --key ${keys}.key ${options} https://127.0.0.1:6444/api/v1/${path}`,
      );
    const label = JSON.stringify({
      metadata: { labels: { 'node-restriction.kubernetes.io/trusted': 'yes' } },
    });
    const patch = `-X PATCH -H 'Content-Type: application/merge-patch+json' -d '${label}'`;
    expect(JSON.parse(await asNode('nodes/w1')).kind).toBe('Node');
    expect(JSON.parse(await asNode('namespaces/default/secrets/probe')).reason).toBe('Forbidden');
    expect(JSON.parse(await asNode('nodes/w1', patch)).reason).toBe('Forbidden');
    const statusOf = (url) => on('w2', `curl -ks -o /dev/null -w '%{http_code}' ${url} || true`);
    expect(await statusOf(`https://${world.addressOf('w1')}:10250/pods`)).toBe('401');
    expect(await statusOf(`http://${world.addressOf('w1')}:10255/pods`)).toBe('000');
    expect(await statusOf(`https://${world.addressOf('c1')}:6443/version`)).toBe('401');
  });

  it('has an empty plan, and restarts nothing on a second up', async () => {
    await world.me.expectNoChanges();
    expect(await restartedDuring(HOSTS, () => world.me.up())).toEqual([]);
    expect((await world.me.json('status', 'lab')).generation).toBe(1);
  });

  it('restarts only the kubelets for a kubelet flag, one wave after another', async () => {
    const { me } = world;
    me.spec.services.kubelet = { ...me.spec.services.kubelet, extra_args: { 'max-pods': 77 } };
    me.spec.upgrade_strategy = { max_unavailable_worker: 2 };
    const preview = await me.keelson('plan', ...me.file());
    expect(preview.code).toBe(2);
    expect(preview.stdout).toContain('Waves of nodes: c1, then c2, then c3, then w1 + w2');

    let execution;
    const restarted = await restartedDuring(HOSTS, async () => {
      execution = await me.up();
    });
    expect(restarted).toEqual(HOSTS.map((host) => `${host}/kubelet`));
    const { progress } = await me.json('executions', 'lab', execution.id);
    const order = progress
      .filter((event) => event.step === 'Provision worker')
      .map((e) => `${e.host} ${e.state}`);
    expect(order.slice(0, 6)).toEqual(SERVERS.flatMap((host) => [`${host} started`, `${host} done`]));
    expect(order.slice(6, 8).sort()).toEqual(['w1 started', 'w2 started']);
    await eventually(async () =>
      expect(await me.kubectl('get', 'node', 'w2', '-o=jsonpath={.status.capacity.pods}')).toBe('77'),
    );
    expect(
      await me.kubectl('get', 'pod', 'web', '-o=jsonpath={.status.containerStatuses[0].restartCount}'),
    ).toBe('0');
  });

  it('takes a bad flag no further than the first host, however often it is tried', async () => {
    const { me } = world;
    const breakScheduler = (spec) =>
      Object.assign(spec.services, { scheduler: { extra_args: { vmodule: 'no-such-pattern' } } });
    const others = HOSTS.slice(1);
    const restarted = await restartedDuring(others, async () => {
      for (const _ of [1, 2]) {
        const { code, stderr } = await me.tryUp(breakScheduler);
        expect(code).toBe(1);
        expect(stderr).toMatch(
          /c1 \(.*kube-scheduler keeps exiting[\s\S]*invalid argument "no-such-pattern"/,
        );
        expect(stderr).toContain('Rolled back on this host: kube-scheduler.');
        await eventually(() => on('c1', 'curl -fsSk https://127.0.0.1:10259/healthz'));
      }
      const { conditions, activeExecution } = await me.json('status', 'lab');
      expect(conditions.find((c) => c.type === 'Stalled').status).toBe('True');
      expect(activeExecution).toBeUndefined();
      await me.up();
    });
    expect(restarted).toEqual([]);
  });

  it('changes labels and taints without a restart, and leaves those of others', async () => {
    const { me } = world;
    const w2 = me.spec.nodes.at(-1);
    await me.kubectl('label', 'node', 'w2', 'theirs=kept');
    await me.kubectl('taint', 'node', 'w2', 'theirs=kept:PreferNoSchedule');
    const metadata = () => me.kubectl('get', 'node', 'w2', '-o=jsonpath={.metadata.labels}{.spec.taints}');
    const restarted = await restartedDuring(HOSTS, async () => {
      Object.assign(w2, {
        labels: { ours: 'label' },
        taints: [{ key: 'ours', value: 'taint', effect: 'PreferNoSchedule' }],
      });
      await me.up();
      expect(await metadata()).toMatch(/"ours":"label".*"value":"taint"/);
      Object.assign(w2, { labels: {}, taints: [] });
      await me.up();
    });
    expect(restarted).toEqual([]);
    expect(await metadata()).not.toContain('ours');
    expect(await metadata()).toMatch(/"theirs":"kept".*"key":"theirs"/);
  });

  it.each(LOST)('keeps workers Ready and takes writes with %s powered off', async (off) => {
    const { me } = world;
    const server = through(SERVERS.find((host) => host !== off));
    const readySince = () =>
      me.kubectl(
        server,
        'get',
        'nodes',
        'w1',
        'w2',
        '-o=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].lastTransitionTime}',
      );
    const before = await readySince();
    await powerOff(off);

    await eventually(() => me.kubectl(server, 'create', 'configmap', `without-${off}-${Date.now()}`));
    // Once the dead host is marked, a worker that had lost the API with it would be too.
    await eventually(async () =>
      expect(await me.readyNodes(server)).toEqual(HOSTS.filter((host) => host !== off)),
    );
    await sleep(10_000);
    expect(await readySince()).toBe(before);
    await me.kubectl(server, 'create', 'configmap', `without-${off}`);

    await powerOn(off);
    await eventually(async () => expect(await me.readyNodes(through(off))).toEqual(HOSTS));
  });

  it('returns by itself after every host has lost power', async () => {
    const { me } = world;
    for (const host of HOSTS) await powerOff(host);
    for (const host of HOSTS.toReversed()) await powerOn(host);
    await expectWebAnswers(me);
    await eventually(async () => expect(await me.readyNodes()).toEqual(HOSTS));
    await me.kubectl('get', 'configmap', ...LOST.map((host) => `without-${host}`));
    await eventually(() => me.expectNoChanges());
  });

  it('refuses a spec that is for another cluster, or that would break this one', async () => {
    const { me } = world;
    const refusals = [
      [(spec) => delete spec.cluster_name, 'has no cluster_name'],
      [
        (spec) =>
          (spec.nodes = [
            {
              address: '127.0.0.1',
              port: 9,
              user: 'ops',
              role: ['etcd', 'controlplane'],
              internal_address: '10.77.0.250',
            },
          ]),
        'shares no host',
      ],
      [
        (spec) => (spec.services['kube-controller'] = { cluster_cidr: '10.50.0.0/16' }),
        'cluster_cidr cannot change',
      ],
      [(spec) => (spec.services.kubelet.cluster_domain = 'other.local'), 'cluster_domain cannot change'],
      [(spec) => (spec.services.etcd = { extra_args: { 'data-dir': '/srv/etcd' } }), 'data-dir'],
      [(spec) => spec.nodes.splice(2, 1), '--confirm c3@'],
      [(spec) => (spec.nodes[4].hostname_override = 'renamed'), 'already node "w2"'],
      [(spec) => (spec.nodes = []), 'has errors'],
    ];
    const restarted = await restartedDuring(HOSTS, async () => {
      for (const [edit, message] of refusals) {
        const { code, stderr } = await me.tryUp(edit);
        expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(message) });
      }
      const stranger = await world.newOperator().tryUp();
      expect(stranger.code).toBe(1);
      expect(stranger.stderr.match(/already belongs to the Keelson cluster "lab"/g)).toHaveLength(5);
    });
    expect(restarted).toEqual([]);
    await me.expectNoChanges();
  });

  it('removes a node only when that is confirmed by name, against the present generation', async () => {
    const { me } = world;
    const { generation } = await me.json('status', 'lab');
    const w2 = me.spec.nodes.pop();
    const attempts = [
      await me.tryUp(),
      await me.tryUp(undefined, '--confirm', `w2@${generation - 1}`),
      await me.tryUp((spec) => spec.nodes.pop(), '--confirm', `w2@${generation}`),
    ];
    for (const { code, stderr } of attempts) {
      expect({ code, stderr }).toEqual({
        code: 1,
        stderr: expect.stringContaining(`--confirm w2@${generation}`),
      });
    }
    expect(await me.readyNodes()).toEqual(HOSTS);

    const remaining = HOSTS.slice(0, 4);
    const restarted = await restartedDuring(remaining, async () => {
      await me.up('--confirm', `w2@${generation}`);
      expect(await me.readyNodes()).toEqual(remaining);
      expect(await addedSince('w2', untouched.w2)).toEqual([]);
      await eventually(async () =>
        expect((await on('w1', 'ip route show dev keelson-vxlan')).split('\n')).toHaveLength(3),
      );
      me.spec.nodes.push(w2);
      await me.up();
    });
    expect(restarted).toEqual([]);
    expect(await me.readyNodes()).toEqual(HOSTS);
  });

  it('leaves nothing behind when destroyed, but for volumes and what belongs to others', async () => {
    const { me, lab } = world;
    await on('w1', 'mkdir -p /srv/volume /srv/disk /var/lib/kubelet/disk && echo disk >/srv/disk/data');
    await on(
      'w1',
      'mount --bind /srv/disk /var/lib/kubelet/disk && iptables -A INPUT -p tcp --dport 9 -j DROP',
    );
    // A subPath is bind-mounted under the kubelet's folder, on the same file system as the data.
    const volume = {
      container: { volumeMounts: [{ name: 'data', mountPath: '/data', subPath: 'sub' }] },
      volumes: [{ name: 'data', hostPath: { path: '/srv/volume' } }],
    };
    await me.apply(
      pod('writer', 'w1', lab.images.busybox, 'echo precious >/data/file; exec sleep 9999', volume),
    );
    await eventually(() => on('w1', 'cat /var/lib/kubelet/pods/*/volume-subpaths/data/writer/0/file'));

    await powerOff('w2');
    const blocked = await me.keelson('destroy', 'lab', '--yes');
    expect({ code: blocked.code, stderr: blocked.stderr }).toEqual({
      code: 1,
      stderr: expect.stringMatching(/w2 .*unreachable[\s\S]*--force/),
    });
    expect(await me.readyNodes()).toContain('w1');
    await powerOn('w2');

    succeeded(await me.keelson('destroy', 'lab', '--yes'));
    expect(await on('w1', 'cat /srv/volume/sub/file /srv/disk/data')).toBe('precious\ndisk');
    expect(await addedSince('w1', untouched.w1)).toEqual([
      ...['disk', 'disk/data', 'volume', 'volume/sub', 'volume/sub/file'].map((path) => `file /srv/${path}`),
      'file /var/lib/kubelet',
      'file /var/lib/kubelet/disk',
      'mount /var/lib/kubelet/disk',
      'rule -A INPUT -p tcp -m tcp --dport 9 -j DROP',
    ]);
    for (const host of [...SERVERS, 'w2']) expect(await addedSince(host, untouched[host]), host).toEqual([]);
    expect(await me.json('list')).toEqual([]);
  });

  it('is built again on the same hosts, by npm start with a spec', async ({ skip }) => {
    skip(!IS_SWEEP, 'it takes over a minute, and runs in the sweeps');
    const { me } = world;
    const start = me.inLab(['npm', '--prefix', resolve('.'), 'start', '--', ...me.file()]);
    expect(succeeded(await start.done)).toMatch(/pod "web" on w1 answered[\s\S]*destroy lab/);
  });
});
