// Hosts that cannot be dialled. The connector runs on b1, which is no bastion here but just a machine at the site.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { publishKubernetes } from '../../infra/lab/index.ts';
import { paths, SUBNET } from '../../infra/lab/layout.ts';
import { Deployment } from '../support/aws/deployment.ts';
import { deniedCalls } from '../support/aws/iam.ts';
import { motoSkipReason } from '../support/aws/moto.ts';
import { hasProgram } from '../support/fixtures.ts';
import { copyKeelsonTo } from '../support/installed.ts';
import { describeInLab, eventually, on, succeeded } from '../support/lab.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];
const UNIT = 'keelson-site-plant';
const refused = (words) => ({ code: 1, stderr: expect.stringMatching(words) });

describeInLab(
  'a site of an embedded home',
  { controlPlanes: 1, workers: 1, bastion: true, kubernetesVersion: FROM },
  (world) => {
    let serve;
    const install = (flags) =>
      on('b1', `keelson site connect plant --url https://${world.lab.gateway}:7444 --install ${flags}`);
    const readiness = async () => (await world.me.json('status', 'lab')).conditions[0];
    const apiServer = () => `https://${world.addressOf('c1')}:6443`;

    /** Kills the connector once a step has begun, and leaves it to systemd to bring it back. */
    async function upDespiteKills(...steps) {
      const { me } = world;
      const run = me.start('up', '--yes', ...me.file());
      for (const step of steps) {
        await eventually(() => expect(run.child.exitCode ?? run.seen.stderr).toContain(step));
        await on('b1', `systemctl kill --signal KILL ${UNIT}`);
      }
      succeeded(await run.done);
    }

    beforeAll(async () => {
      const { me, lab } = world;
      me.spec = { ...me.spec, bastion_host: undefined, site: 'plant', upgrade_strategy: { drain: false } };
      serve = me.start('serve', '--listen', `${lab.gateway}:7444`, '--tick', '2s');
      await copyKeelsonTo('b1');
      for (const { name } of lab.hosts)
        await on(name, `iptables -I INPUT -s ${lab.gateway} -p tcp --syn -j DROP`);
      await eventually(() => expect(serve.seen.stderr).toContain('Serving'));
    });
    afterAll(() => {
      serve.child.kill();
      return serve.done;
    });

    it('has no way in, and is refused an address that the connector does not list', async () => {
      const { me, lab } = world;
      for (const { address } of lab.hosts)
        expect(
          (await me.inLab(['timeout', '1', 'bash', '-c', `: </dev/tcp/${address}/22`]).done).code,
        ).not.toBe(0);
      await on('b1', `echo ${succeeded(await me.keelson('site', 'add', 'plant'))} >/root/token`);
      expect(await me.tryUp()).toMatchObject(refused('The site "plant" is offline'));

      expect(await install(`--token-file /root/token --allow ${world.addressOf('c1')}:22`)).toContain(
        'connects plant',
      );

      expect(await me.tryUp()).toMatchObject(refused(`is not allowed to dial ${world.addressOf('w1')}:22`));
      expect(
        await on('b1', `systemd-analyze verify ${UNIT}.service; systemctl cat ${UNIT}; ps -eww -o args`),
      ).not.toContain('keelson-site1');
    });

    it('is built through a connector that is killed on the way', async () => {
      await install(`--allow ${SUBNET}.0/24:22,6443`);

      await upDespiteKills('Prepare host', 'Provision control plane');

      expect(await readiness()).toMatchObject({ status: 'True' });
    });

    it('is shown as offline, and is repaired when it returns', async () => {
      const { me } = world;
      await on('b1', `systemctl stop ${UNIT}`);
      await on('w1', 'systemctl stop kube-proxy');
      // Resuming makes a check due.
      for (const verb of ['suspend', 'resume']) succeeded(await me.keelson(verb, 'lab'));
      await eventually(async () =>
        expect((await me.json('status', 'lab')).health[0].message).toBe('The site "plant" is offline.'),
      );
      expect(succeeded(await me.keelson('list'))).toMatch(/lab +Site offline/);
      expect((await me.json('status', 'lab')).nodes.map(({ state }) => state)).toEqual(['Ready', 'Ready']);

      await on('b1', `systemctl start ${UNIT}`);

      await eventually(() => on('w1', 'systemctl is-active kube-proxy'));
      await eventually(async () => expect(await readiness()).toMatchObject({ status: 'True' }));
    });

    it('is upgraded through a connector that is killed on the way', async () => {
      await publishKubernetes(TO);
      world.me.spec.kubernetes_version = TO;

      await upDespiteKills('Provision control plane', 'Provision worker');

      expect(
        (await world.me.json('status', 'lab')).nodes.map(({ kubeletVersion }) => kubeletVersion),
      ).toEqual([`v${TO}`, `v${TO}`]);
    });

    it("carries a linked cluster's API, with its certificate checked", async () => {
      const { me } = world;
      succeeded(
        await me.keelson('kubeconfig', 'lab', '--server', world.addressOf('c1'), '--output', me.kubeconfig),
      );
      const link = (...flags) =>
        me.keelson('link', 'linked', '--site', 'plant', '--no-agent', '--yes', ...flags);

      expect(await link('--host', apiServer(), '--token-file', me.write('token', 'none'))).toMatchObject(
        refused(/certificate/),
      );
      succeeded(await link('--kubeconfig', me.kubeconfig));
      expect(await me.json('status', 'linked', '--check')).toMatchObject({
        nodeCount: 2,
        kubernetesVersion: `v${TO}`,
      });
      succeeded(await me.keelson('unlink', 'linked', '--yes'));
    });

    it('shuts out a connector that was revoked', async () => {
      succeeded(await world.me.keelson('site', 'revoke', 'plant'));

      await eventually(async () =>
        expect(await on('b1', `systemctl is-failed ${UNIT}; journalctl -u ${UNIT}`)).toContain('was revoked'),
      );
      expect(await world.me.tryUp()).toMatchObject(refused('The site "plant" is offline'));
    });
  },
);

const skipReason = motoSkipReason();
const FORWARDER = `const net = require('node:net');
net.createServer((client) => require('node:stream').pipeline(client, net.connect(process.argv[1]), client, () => {})).listen(7446, process.argv[2])`;

describe.skipIf(skipReason)(`the stack on moto${skipReason ? ` (skipped: ${skipReason})` : ''}`, () => {
  // No function runs in the lab's network, so only the connector can reach a host.
  describeInLab('with a stand-in for its relay', { controlPlanes: 1, workers: 0 }, (world) => {
    const aws = new Deployment();
    const closers = [];
    let connector;

    beforeAll(async () => {
      const { me, lab } = world;
      await aws.start(undefined, { options: { sites: true } });
      const socket = join(me.directory, 'relay.sock');
      const identity = { cert: readFileSync(paths.certificate), key: readFileSync(paths.certificateKey) };
      const tls = createServer(identity, (client) =>
        pipeline(
          client,
          connect({ port: Number(new URL(aws.relay.url).port), host: '127.0.0.1', noDelay: true }),
          client,
          () => {},
        ),
      );
      await once(tls.listen(socket), 'listening');
      const forwarder = me.inLab([process.execPath, '-e', FORWARDER, socket, lab.gateway]);
      closers.push(
        () => tls.close(),
        () => forwarder.child.kill(),
        () => connector?.child.kill(),
      );
      me.spec.site = 'plant';
    });
    afterAll(() => {
      for (const close of closers) close();
      return aws.stop();
    });

    it('builds a cluster, although the relay reorders, and ends every connection once', async () => {
      const { me, lab } = world;
      const { token, url } = JSON.parse(
        succeeded(await aws.keelson('Administrator', 'site', 'add', 'plant', '--json')),
      );
      expect(url).toBe(aws.relay.url);
      me.env = { KEELSON_SITE_TOKEN: token, NODE_EXTRA_CA_CERTS: lab.secure.caPath };
      connector = me.start(
        'site',
        'connect',
        'plant',
        '--url',
        `https://${lab.gateway}:7446/relay`,
        '--allow',
        `${SUBNET}.0/24:22`,
      );
      await eventually(() => expect(connector.seen.stderr).toContain('Connected'));
      let hasExpired = false;
      aws.intercept = (name, _, invoke) => {
        if (name === 'control-plane' && !hasExpired) setTimeout(() => aws.relay.expireAll(), 3000);
        hasExpired ||= name === 'control-plane';
        return invoke();
      };

      succeeded(await aws.keelson('Operator', 'up', ...me.file(), '--yes'));

      expect((await aws.client('Viewer').status('lab')).conditions[0]).toMatchObject({ status: 'True' });
      expect(connector.seen.stderr).toContain('the connection was lost');
      expect(aws.relay.counts.overtaken).toBeGreaterThan(0);
      expect(aws.relay.counts.violations).toBe(0);
    });

    it.skipIf(!hasProgram('skopeo'))(
      "sends it a bundle's images from the bucket, if skopeo is installed",
      async () => {
        const { me, lab } = world;
        const file = join(me.directory, 'bundle');
        succeeded(await me.keelson('bundle', 'create', ...me.file(), '--from', lab.mirror, '-o', file));

        const { plan } = JSON.parse(
          succeeded(await aws.keelson('Operator', 'up', ...me.file(), '--bundle', file, '--yes', '--json')),
        );

        expect(plan.hosts[0].changes).toMatchObject([{ subject: 'images' }]);
        expect(await on('c1', 'cat /var/lib/keelson/images')).toContain(lab.images.coredns);
        expect(aws.relay.counts).toMatchObject({
          violations: 0,
          throttled: expect.toSatisfy((count) => count > 0),
        });
        expect(await aws.sweep(31)).toMatchObject({ summary: '0 large values deleted' });
      },
    );

    it('checks it on schedule', async () => {
      const before = { ...aws.relay.counts };
      await aws.makeDue('lab');

      expect((await aws.tick()).status).toBe('SUCCEEDED');

      expect(aws.lambdas.log).toContain('"verdict":"healthy"');
      console.info(
        'One check:',
        Object.entries(aws.relay.counts)
          .map(([name, count]) => `${name} ${Math.round(count - before[name])}`)
          .join(', '),
      );
    });

    it('has a credential replaced and revoked, by calls that the roles allow', async () => {
      const { sites } = aws.client('Administrator');
      await expect(aws.client('Operator').sites.add('plant')).rejects.toMatchObject({ status: 403 });

      await sites.rotate('plant');
      await eventually(async () =>
        expect((await sites.list())[0].connectors).toMatchObject([{ state: 'Online', isRotationDue: false }]),
      );
      await sites.revoke('plant');

      expect(await connector.done).toMatchObject({ code: 3 });
      expect(await deniedCalls(aws.template, aws.recorder.calls)).toEqual([]);
    });
  });
});
