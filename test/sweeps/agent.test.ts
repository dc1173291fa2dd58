// The real agent, as a pod: in a cluster that Keelson builds on c1, and in one that kubeadm builds on w1.
import { readFileSync } from 'node:fs';
import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { restartedDuring } from '../support/cluster/workloads.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';
import { kubeadmInit } from './kubeadm.ts';

const OURS = 'namespaces,deployments,secrets,configmaps,serviceaccounts,clusterroles,clusterrolebindings';
const PROXY_PORT = 8888;

describeInLab('the agent', { controlPlanes: 1, workers: 1 }, (world) => {
  let server;
  let adminConfig;

  const agentOf = async (name) => (await world.me.json('status', name, '--no-wait')).agent;
  const inSystem = (...args) => world.me.kubectl('-n', 'keelson-system', ...args);
  const inOld = (...args) => world.me.kubectl('--kubeconfig', adminConfig, ...args);
  const proxyUrl = () => `http://${world.addressOf('c1')}:${PROXY_PORT}`;
  const proxyLog = () => on('c1', 'cat /run/proxy.log');
  const secretOf = async (kubectl, key) =>
    atob(
      await kubectl(
        '-n',
        'keelson-system',
        'get',
        'secret',
        'keelson-agent-credential',
        '-o',
        `jsonpath={.data.${key}}`,
      ),
    );
  const builtToken = () => secretOf((...args) => world.me.kubectl(...args), 'token');

  /** Each pod by name, with the id of its running container. */
  async function pods() {
    const { items } = JSON.parse(await world.me.kubectl('get', 'pods', '-A', '-o', 'json'));
    const staying = items.filter(({ metadata }) => !metadata.deletionTimestamp);
    return staying.map(
      ({ metadata, status }) => `${metadata.name} ${status.containerStatuses?.[0].containerID}`,
    );
  }

  async function heardAgain(name) {
    const since = new Date().toISOString();
    await eventually(async () => expect((await agentOf(name)).lastHeartbeat > since).toBe(true));
  }

  async function serve() {
    server = world.me.start('serve', '--tick', '2s');
    await eventually(() => expect(server.seen.stderr).toContain('Serving'));
  }

  function startProxy() {
    return on(
      'c1',
      `printf 'Port ${PROXY_PORT}\\nLogFile "/run/proxy.log"\\nLogLevel Connect\\n' >/run/proxy.conf
      systemd-run --collect --unit proxy tinyproxy -d -c /run/proxy.conf`,
    );
  }

  async function stopServing() {
    server?.child.kill('SIGKILL');
    await server?.done;
  }

  /** The status with which the listener answers a heartbeat. */
  async function post(cluster, token, body) {
    const { me } = world;
    const url = `${me.spec.agent.endpoint}/v1/clusters/${cluster}/heartbeat`;
    const curl = [
      'curl',
      '-sk',
      '-o',
      '/dev/null',
      '-w',
      '%{http_code}',
      '-H',
      `Authorization: Bearer ${token}`,
    ];
    return Number((await me.inLab([...curl, '--data-binary', '@-', url], body).done).stdout);
  }

  afterAll(stopServing);

  describe('in a cluster that Keelson builds', () => {
    it('is linked by up, and reports the inventory', async () => {
      const { me, lab } = world;
      me.spec = world.labSpec();
      me.spec.nodes = [{ ...me.spec.nodes[0], role: ['etcd', 'controlplane', 'worker'] }];
      Object.assign(me.spec.agent, { heartbeat_interval: '1s', labels: [{ label: 'env', value: 'test' }] });
      await serve();
      const [config] = await Promise.all([kubeadmInit(lab, lab.hosts[1]), me.up()]);
      adminConfig = me.write('admin.conf', config);
      await startProxy();

      const { id, parts } = await me.json('status', 'lab');
      expect(parts).toMatchObject([{ type: 'Agent', status: 'True', reason: 'Connected' }]);
      await eventually(async () =>
        expect((await agentOf('lab')).inventory).toMatchObject({
          nodes: { total: 1, ready: 1, items: [{ name: 'c1', ready: true }] },
          workloads: { total: 2, ready: 2 },
        }),
      );
      expect(await me.json('outputs', 'lab')).toMatchObject({
        id,
        agentNamespace: 'keelson-system',
        agentRuntimeId: id,
        agentExternallyManaged: false,
        lastHeartbeat: expect.stringMatching(/^20/),
      });
      expect(await inSystem('exec', 'deploy/keelson-agent', '--', 'id', '-u')).toBe('65534');
      await me.expectNoChanges();
    });

    it('restarts nothing for a label, and only the Deployment for a variable', async () => {
      const { me } = world;
      const before = await pods();
      me.spec.agent.labels = [{ label: 'env', value: 'prod' }];
      expect(await restartedDuring(['c1'], () => me.up())).toEqual([]);
      expect(await pods()).toEqual(before);
      expect(await me.json('list', '-l', 'env=prod')).toMatchObject([{ name: 'lab' }]);

      me.spec.agent.agent_env = { HTTPS_PROXY: proxyUrl() };
      expect(await restartedDuring(['c1'], () => me.up())).toEqual([]);
      await eventually(async () => {
        const after = await pods();
        expect(before.filter((pod) => !after.includes(pod))).toEqual([
          expect.stringMatching(/^keelson-agent/),
        ]);
        expect(after).toHaveLength(before.length);
      });
      expect(await proxyLog()).toContain(`CONNECT ${new URL(me.spec.agent.endpoint).host}`);
    });

    it('outlives the control plane, and reports again without a restart', async () => {
      const before = await pods();
      await stopServing();
      await eventually(async () =>
        expect(
          (await inSystem('logs', 'deploy/keelson-agent')).match(/undelivered/g)?.length,
        ).toBeGreaterThan(1),
      );
      await serve();
      await heardAgain('lab');
      expect(await pods()).toEqual(before);
    });

    it('is put right when it is edited or deleted, and announced when it is silent', async () => {
      const { me } = world;
      await inSystem('set', 'env', 'deploy/keelson-agent', 'ADDED=1');
      await me.kubectl('delete', 'clusterrolebinding', 'keelson-agent');
      const plan = await me.keelson('plan', ...me.file());
      expect(plan.stdout).toMatch(/ClusterRoleBinding.*keelson-agent.*Deployment.*keelson-agent/s);
      me.spec.reconcile = { interval: '5s' };
      await me.up();
      expect(await inSystem('get', 'deploy/keelson-agent', '-o', 'yaml')).not.toContain('ADDED');

      await inSystem('delete', 'deploy/keelson-agent');
      await eventually(async () =>
        expect((await me.json('executions', 'lab'))[0]).toMatchObject({
          requestedBy: 'schedule',
          status: 'SUCCEEDED',
        }),
      );
      await heardAgain('lab');

      const from = server.seen.stdout.length;
      await on('c1', 'systemctl stop proxy');
      await eventually(() => expect(server.seen.stdout.slice(from)).toContain('"kind":"AgentDisconnected"'));
      expect(await me.json('list')).toMatchObject([{ parts: [{ status: 'False', reason: 'Disconnected' }] }]);
      await startProxy();
      delete me.spec.reconcile;
      await me.up();
    });
  });

  describe('in a cluster that kubeadm built', () => {
    /** An option may be given only once, so the usual ones give way to those in `flags`. */
    const agentFlags = (...flags) => {
      const { endpoint, image } = world.me.spec.agent;
      const usual = {
        '--endpoint': endpoint,
        '--image': image,
        '--heartbeat-interval': '1s',
        '--timeout': '2m',
      };
      return [...Object.entries(usual).flatMap((pair) => (flags.includes(pair[0]) ? [] : pair)), ...flags];
    };
    const link = (...flags) => world.me.keelson('link', 'old', '--yes', ...agentFlags(...flags));
    const everything = async () => (await inOld('get', OURS, '-A', '-o', 'name')).split('\n');
    let untouched;
    let address;

    async function expectLinked(result) {
      expect(succeeded(result)).toBe('old is linked: 1 of 1 node is Ready.');
      await eventually(async () =>
        expect((await agentOf('old')).inventory?.nodes.items).toMatchObject([{ name: 'w1' }]),
      );
    }

    async function unlink() {
      succeeded(await world.me.keelson('unlink', 'old', '--yes'));
      await eventually(async () => expect(await everything()).toEqual(untouched));
    }

    it('is linked by kubeconfig, and unlinked without a trace', async () => {
      const { me } = world;
      await inOld('wait', '--for=condition=Ready', 'node/w1');
      await inOld('create', 'serviceaccount', 'linker');
      await inOld(
        'create',
        'clusterrolebinding',
        'linker',
        '--clusterrole=cluster-admin',
        '--serviceaccount=default:linker',
      );
      const { server, 'certificate-authority-data': ca } = parse(readFileSync(adminConfig, 'utf8'))
        .clusters[0].cluster;
      address = ['--host', server, '--certificate-authority', me.write('old-ca.crt', atob(ca))];
      untouched = await everything();

      await expectLinked(await link('--kubeconfig', adminConfig));
      expect(succeeded(await me.keelson('status', 'old'))).toMatch(/\nw1 +Ready +v1\.34/);
      await unlink();
    });

    it('is linked by token through a proxy', async () => {
      const token = world.me.write('token', await inOld('create', 'token', 'linker'));
      await expectLinked(await link(...address, '--token-file', token, '--proxy-url', proxyUrl()));
      expect(await proxyLog()).toContain(`CONNECT ${world.addressOf('w1')}:6443`);
      await unlink();
    });

    it('is linked by an exec plugin, and repaired after its credential has ended', async () => {
      const { me } = world;
      const plugin = me.write(
        'plugin',
        `#!/bin/sh
        token=$(kubectl --kubeconfig "$ADMIN" create token "$1")
        echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$token'"}}'`,
        0o700,
      );
      await expectLinked(
        await link(
          ...address,
          '--exec-command',
          plugin,
          '--exec-arg',
          'linker',
          '--exec-env',
          `ADMIN=${adminConfig}`,
        ),
      );
      await inOld('delete', 'serviceaccount/linker', 'clusterrolebinding/linker');
      untouched = untouched.filter((name) => !name.endsWith('/linker'));
      await inOld('-n', 'keelson-system', 'delete', 'deploy/keelson-agent', 'configmap/keelson-agent');
      succeeded(await me.keelson('reconcile', 'old'));
      await heardAgain('old');
    });

    it("refuses a revoked credential and another cluster's, and takes a rotated one", async () => {
      const { me } = world;
      const { id } = await me.json('status', 'lab');
      const heartbeat = JSON.stringify({ runtimeId: id, installation: 'x', agentVersion: 'x' });
      const first = await builtToken();
      expect(await post('lab', first, heartbeat)).toBe(204);
      expect(await post('lab', await secretOf(inOld, 'token'), heartbeat)).toBe(401);

      succeeded(await me.keelson('agent', 'revoke', 'lab', '--yes'));
      const revoked = await agentOf('lab');
      expect(revoked.state).toBe('Revoked');
      expect(await post('lab', first, heartbeat)).toBe(401);
      await eventually(async () =>
        expect(await inSystem('logs', 'deploy/keelson-agent')).toContain('"refused"'),
      );
      succeeded(await me.keelson('reconcile', 'lab'));
      expect(await agentOf('lab')).toEqual(revoked);

      succeeded(await me.keelson('agent', 'rotate', 'lab'));
      expect((await agentOf('lab')).state).toBe('Connected');
      expect(await post('lab', first, heartbeat)).toBe(401);
      expect(me.transcript.join('') + server.seen.stdout).not.toContain(await builtToken());
    });

    it('ignores a heartbeat that is too large, malformed or from outside its scope', async () => {
      const { me } = world;
      const token = await secretOf(inOld, 'token');
      await inOld('-n', 'keelson-system', 'scale', 'deploy/keelson-agent', '--replicas=0');
      await inOld('-n', 'keelson-system', 'wait', '--for=delete', 'pods', '--all');
      const { runtimeId, lastHeartbeat, inventory } = await agentOf('old');
      const heartbeat = { runtimeId, installation: 'x', agentVersion: 'x' };
      expect(await post('old', token, JSON.stringify({ ...heartbeat, more: 'x'.repeat(300_000) }))).toBe(413);
      expect(await post('old', token, '{"runtimeId":')).toBe(400);
      succeeded(await me.keelson('scope', 'set', 'inner'));
      succeeded(await me.keelson('scope', 'add', 'inner', 'old'));
      expect(await post('old', token, JSON.stringify(heartbeat))).toBe(403);
      expect(await agentOf('old')).toMatchObject({ lastHeartbeat, inventory });
    });

    it('says why it has not reported', async () => {
      const { me, lab } = world;
      /** The reason is read from the progress, and the run cancelled, so that no test waits for a timeout. */
      async function expectReason(reason, ...flags) {
        const run = me.start('link', 'old', '--yes', ...agentFlags(...flags), '--kubeconfig', adminConfig);
        await eventually(() => expect(run.seen.stderr).toContain(reason), 90_000);
        succeeded(await me.keelson('cancel', 'old'));
        await run.done;
      }
      await expectReason('The control plane refuses it');
      succeeded(await me.keelson('scope', 'remove', 'inner', 'old'));
      await expectReason('cannot be pulled', '--image', `${lab.registry}/missing:1`);
      const listen = ['--listen', new URL(me.spec.agent.endpoint).host];
      await expectReason('TLS to the control plane fails', '--endpoint', lab.secure.mirror, ...listen);
      await expectReason('DNS does not resolve', '--endpoint', 'https://keelson.invalid', ...listen);

      await inOld('cordon', 'w1');
      const result = await link('--kubeconfig', adminConfig, '--timeout', '5s');
      expect(result).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('no heartbeat within 5s. Its pod cannot be scheduled'),
      });
      await inOld('uncordon', 'w1');
      await unlink();
    });

    it('is applied by its owner where Keelson may not dial, and shows as externally managed', async () => {
      const { me } = world;
      expect(succeeded(await link('--external'))).toBe('old is registered, and waits for its agent.');
      const manifest = me.write(
        'agent.yml',
        succeeded(await me.keelson('render', 'agent', '--cluster', 'old')),
      );
      await inOld('apply', '--validate=strict', '-f', manifest);
      await eventually(async () =>
        expect(succeeded(await me.keelson('status', 'old'))).toMatch(
          /^old: Ready.*\(externally managed\) reported/s,
        ),
      );
      const outputs = await me.json('outputs', 'old');
      expect(outputs).toMatchObject({ agentExternallyManaged: true, agentRuntimeId: outputs.id });
      expect(
        await me.keelson('link', 'twin', '--yes', ...agentFlags(), '--kubeconfig', adminConfig),
      ).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`another runtime id, ${outputs.id}`),
      });
    });
  });

  it('is removed from a built cluster when the spec drops it', async () => {
    const { me } = world;
    delete me.spec.agent;
    await me.up();
    await eventually(async () =>
      expect(await me.kubectl('get', OURS, '-A', '-l', 'keelson.dev/runtime-id', '-o', 'name')).toBe(''),
    );
    expect(await me.json('status', 'lab')).toMatchObject({ parts: [], labels: {} });
  });
});
