// Linking against real API servers on loopback. They have no nodes, so the agent's pod runs only in agent.test.ts.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { eventually, LocalOperator, succeeded } from '../support/lab.ts';
import { closedPort } from '../support/loopback.ts';
import { apiServerSkipReason, startApiServer } from '../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();
const OURS = 'deployments,secrets,configmaps,serviceaccounts,clusterroles,clusterrolebindings';

describe.skipIf(skipReason)(
  `a cluster that exists already${skipReason ? ` (skipped: ${skipReason})` : ''}`,
  () => {
    let api;
    let me;
    let ca;
    let endpoint;

    const link = (...flags) => me.keelson('link', 'old', '--yes', ...flags);
    const byKubeconfig = (...flags) => link('--kubeconfig', api.kubeconfig, ...flags);
    const ours = () => api.kubectl('get', OURS, '-A', '-l', 'keelson.dev/runtime-id', '-o', 'name');
    const refused = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });

    async function tokenOf(account, role) {
      await api.kubectl('create', 'serviceaccount', account);
      await api.kubectl(
        'create',
        'clusterrolebinding',
        account,
        `--clusterrole=${role}`,
        `--serviceaccount=default:${account}`,
      );
      return api.kubectl('create', 'token', account);
    }

    beforeAll(async () => {
      api = await startApiServer({ controllerManager: true });
      const { address, port } = await closedPort();
      endpoint = `https://${address}:${port}`;
    });
    afterAll(() => api?.stop());
    beforeEach(() => {
      me = new LocalOperator({});
      ca = me.write('ca.crt', api.ca);
    });
    afterEach(async () => {
      await me.dispose();
      await api.kubectl('delete', OURS, '-A', '-l', 'keelson.dev/runtime-id');
      await api.kubectl('delete', 'namespace', 'keelson-system', '--ignore-not-found');
    });

    it('is linked without an agent where it has no way here, and the output says so', async () => {
      const result = await byKubeconfig('--label', 'env=prod');
      expect(succeeded(result)).toBe('old is linked: 0 of 0 nodes are Ready.');
      expect(result.stderr).toContain('no way to reach this home, so no agent is installed. It is optional');
      expect(succeeded(await me.keelson('status', 'old'))).toContain('No agent is installed. It is optional');
      const [summary] = await me.json('list', '-l', 'env=prod');
      expect(summary).toMatchObject({ name: 'old', linked: true, kubernetesVersion: 'v1.34.3' });
      expect(await me.json('list', '-l', 'env!=prod')).toEqual([]);
      expect(await me.json('outputs', 'old')).toMatchObject({
        id: summary.id,
        apiServerUrl: api.server,
        clientKey: '',
      });
      expect(await me.keelson('kubeconfig', 'old')).toMatchObject(refused('Keelson did not build "old"'));

      expect(succeeded(await me.keelson('unlink', 'old', '--yes'))).toBe('old is unlinked.');
      await eventually(async () => expect(await ours()).toBe(''));
      expect(await me.json('list')).toEqual([]);
    });

    it('is still reconciled once the credential that linked it has ended, and never shows that', async () => {
      const token = await tokenOf('passing', 'cluster-admin');
      me.env = { KUBE_HOST: api.server, KUBE_TOKEN: token, KUBE_CLUSTER_CA_CERT_DATA: api.ca };
      succeeded(await link());
      await api.kubectl('delete', 'serviceaccount/passing', 'clusterrolebinding/passing');
      await eventually(async () => expect((await link()).code).toBe(1));

      me.env = {};
      succeeded(await me.keelson('reconcile', 'old'));
      // The stored token is for this endpoint alone.
      succeeded(await link('--host', api.server, '--certificate-authority', ca, '--label', 'a=b'));
      const elsewhere = api.server.replace('127.0.0.1', 'localhost');
      expect(await link('--host', elsewhere, '--certificate-authority', ca)).toMatchObject(
        refused('none is stored for this address'),
      );
      for (const { id } of await me.json('executions', 'old')) await me.json('executions', 'old', id);
      expect(me.transcript.join('') + readFileSync(me.home.log, 'utf8')).not.toContain(token);
    });

    it('is linked by a spec with a client certificate, and then has an empty plan', async () => {
      me.spec = {
        cluster_name: 'old',
        connection: {
          host: api.server,
          tlsServerName: 'localhost',
          clusterCaCertificate: { file: 'ca.crt' },
          clientCertificate: api.admin.certificate,
          clientKey: { env: 'KEY' },
        },
      };
      me.env = { KEY: api.admin.key };
      expect(await me.keelson('plan', ...me.file())).toMatchObject({
        code: 2,
        stdout: expect.stringContaining('keelson-manager'),
      });
      expect(await ours()).toBe('');
      const result = await me.tryUp();
      succeeded(result);
      expect(result.stderr).not.toContain('warning');
      await me.expectNoChanges();
      expect(succeeded(await me.keelson('destroy', 'old', '--yes'))).toBe('old is unlinked.');
    });

    it('moves to another home, which needs no credential', async () => {
      succeeded(await byKubeconfig());
      const next = new LocalOperator({});
      onTestFinished(() => next.dispose());
      const file = join(me.directory, 'old.keelson');
      me.env = next.env = { KEELSON_PASSPHRASE: 'long enough to pass' };
      succeeded(await me.keelson('export', 'old', '--yes', '--output', file));
      succeeded(await next.keelson('import', '-f', file));
      succeeded(await me.keelson('unlink', 'old', '--yes'));
      expect(await ours()).toContain('keelson-manager');
      succeeded(await next.keelson('unlink', 'old', '--yes'));
      await eventually(async () => expect(await ours()).toBe(''));
    });

    it('refuses a credential that is wrong or too weak, and a wrong certificate, with nothing stored', async () => {
      const at = ['--host', api.server, '--certificate-authority', ca];
      const viewer = me.write('viewer', await tokenOf('viewer', 'view'));
      expect(await link(...at, '--token-file', viewer)).toMatchObject(
        refused('not that of a cluster administrator'),
      );
      expect(await link(...at, '--token-file', me.write('wrong', 'wrong'))).toMatchObject(refused('401'));
      const password = ['--username', 'admin', '--password-file', me.write('password', 'secret')];
      expect(await link(...at, ...password)).toMatchObject(refused('system:anonymous'));
      expect(await byKubeconfig('--tls-server-name', 'other.test')).toMatchObject(refused('other.test'));
      expect(await me.json('list')).toEqual([]);
      expect(await ours()).toBe('');
      succeeded(await byKubeconfig('--insecure', '--tls-server-name', 'other.test'));
    });

    it("refuses a cluster that is another's, under any name and from any home", async () => {
      succeeded(await byKubeconfig());
      const { id } = await me.json('status', 'old');
      const cause = refused(`already linked under another runtime id, ${id}`);
      expect(await me.keelson('link', 'twin', '--yes', '--kubeconfig', api.kubeconfig)).toMatchObject(cause);
      expect((await me.json('list')).map(({ name }) => name)).toEqual(['old']);
    });

    it('refuses another cluster under the same name, and forgets one that is gone only by force', async () => {
      const other = await startApiServer({ controllerManager: true });
      try {
        succeeded(await link('--kubeconfig', other.kubeconfig));
      } finally {
        await other.stop();
      }
      expect(await byKubeconfig()).toMatchObject(refused('not the cluster that was linked as "old"'));
      expect(await me.keelson('unlink', 'old', '--yes')).toMatchObject(
        refused('If the cluster is gone, add --force'),
      );
      const forced = await me.keelson('unlink', 'old', '--yes', '--force');
      succeeded(forced);
      expect(forced.stderr).toContain('NOT cleaned');
      expect(await me.json('list')).toEqual([]);
    });

    it("gives the agent read-only rights, and leaves others' objects when it goes", async () => {
      expect(
        await byKubeconfig('--endpoint', endpoint, '--timeout', '2s', '--image', 'registry.test/node:24'),
      ).toMatchObject(refused('The agent sent no heartbeat within 2s.'));
      expect((await me.json('status', 'old')).parts).toMatchObject([
        { type: 'Agent', status: 'False', reason: 'StepFailed' },
      ]);
      // The namespace enforces the restricted standard, so this pod has met it.
      await eventually(async () =>
        expect(await api.kubectl('-n', 'keelson-system', 'get', 'pods', '-o', 'name')).not.toBe(''),
      );
      const may = async (...request) =>
        (
          await api.tryKubectl(
            'auth',
            'can-i',
            ...request,
            '-A',
            '--as=system:serviceaccount:keelson-system:keelson-agent',
          )
        ).code === 0;
      expect(await may('list', 'nodes')).toBe(true);
      for (const request of [
        'get secrets',
        'list secrets',
        'list configmaps',
        'patch deployments',
        'create pods',
      ])
        expect(await may(...request.split(' ')), request).toBe(false);

      await api.kubectl('-n', 'keelson-system', 'create', 'configmap', 'theirs');
      const result = await me.keelson('unlink', 'old', '--yes');
      succeeded(result);
      expect(result.stderr).toContain('left the namespace keelson-system');
      await eventually(async () => expect(await ours()).toBe(''));
      await api.kubectl('-n', 'keelson-system', 'get', 'configmap', 'theirs');
    });
  },
);
