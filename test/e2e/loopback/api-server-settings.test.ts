// A real kube-apiserver, started with the flags and files that Keelson makes of a spec.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { yaml } from '../../../shared/base/yaml.ts';
import { configuredFlags } from '../../../shared/host/components/api-server-flags.ts';
import { commandLine } from '../../../shared/host/components/component.ts';
import { generateClusterKeys } from '../../../shared/pki/cluster-keys.ts';
import { encryptionConfiguration } from '../../../shared/pki/encryption.ts';
import { admissionPlugins } from '../../../shared/spec/admission.ts';
import { specWith } from '../../support/fixtures.ts';
import { eventually } from '../../support/lab.ts';
import { apiServerSkipReason, startApiServer } from '../../support/servers/api-server.ts';

const skipReason = apiServerSkipReason();

describe.skipIf(skipReason)(
  `the API server's settings${skipReason ? ` (skipped: ${skipReason})` : ''}`,
  () => {
    let directory;
    let api;
    const webhook = createServer(async (request, response) => {
      const review = await json(request);
      const status = { authenticated: review.spec.token === 'good', user: { username: 'from-webhook' } };
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, status }));
    });
    const withToken = (token, ...args) =>
      api.tryKubectl(
        '--kubeconfig=/dev/null',
        `--server=${api.server}`,
        `--certificate-authority=${directory}/ca.crt`,
        `--token=${token}`,
        ...args,
      );

    beforeAll(async () => {
      directory = mkdtempSync(join(tmpdir(), 'keelson-'));
      await once(webhook.listen(0, '127.0.0.1'), 'listening');
      const config_file = {
        clusters: [{ name: 'a', cluster: { server: `http://127.0.0.1:${webhook.address().port}` } }],
        contexts: [{ name: 'a', context: { cluster: 'a' } }],
        'current-context': 'a',
      };
      const quota = {
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'ResourceQuotaConfiguration',
        limitedResources: [{ resource: 'services', matchContains: ['services'] }],
      };
      const spec = specWith({
        authentication: { strategy: 'x509|webhook', webhook: { config_file, cache_timeout: '1s' } },
        authorization: { mode: 'none' },
        services: {
          'kube-api': {
            audit_log: {
              enabled: true,
              configuration: {
                path: `${directory}/audit.log`,
                format: 'json',
                max_age: 0,
                policy: {
                  rules: [{ level: 'Request', resources: [{ group: '', resources: ['configmaps'] }] }],
                },
              },
            },
            event_rate_limit: {
              enabled: true,
              configuration: 'limits: [{type: Namespace, qps: 1, burst: 1}]',
            },
            pod_security_configuration: 'restricted',
            admission_configuration: { plugins: [{ name: 'ResourceQuota', configuration: quota }] },
            secrets_encryption_config: {
              enabled: true,
              custom_config: {
                resources: [
                  {
                    resources: ['secrets', 'configmaps'],
                    providers: [
                      { aesgcm: null, aescbc: { keys: [{ name: 'mine', secret: btoa('k'.repeat(32)) }] } },
                    ],
                  },
                ],
              },
            },
            extra_args: { 'disable-admission-plugins': 'ServiceAccount' },
            extra_args_array: { 'api-audiences': ['first', 'second'] },
          },
        },
      });
      const add = (name, content) => {
        writeFileSync(join(directory, name), content);
        return join(directory, name);
      };
      const flags = {
        ...configuredFlags(spec, add),
        'enable-admission-plugins': admissionPlugins(spec),
        'encryption-provider-config': add(
          'encryption.yaml',
          yaml(encryptionConfiguration(spec, await generateClusterKeys('cluster.local'))),
        ),
      };
      api = await startApiServer({ flags: commandLine('', flags, spec.services['kube-api']).slice(1) });
      add('ca.crt', api.ca);
    });
    afterAll(async () => {
      await api?.stop();
      webhook.close();
      rmSync(directory, { recursive: true, force: true });
    });

    it('asks the webhook about tokens, and without RBAC lets its user do anything', async () => {
      expect((await withToken('good', 'auth', 'whoami')).stdout).toContain('from-webhook');
      expect((await withToken('good', 'get', 'secrets', '-A')).code).toBe(0);
      expect((await withToken('bad', 'get', 'secrets')).stderr).toContain('must be logged in');
    });

    it("audits by the spec's policy, into its file", async () => {
      await api.kubectl('create', 'configmap', 'audited', '--from-literal=key=in-the-log');
      await eventually(() => expect(readFileSync(`${directory}/audit.log`, 'utf8')).toContain('in-the-log'));
      expect(readFileSync(`${directory}/audit.log`, 'utf8')).not.toContain('"resource":"namespaces"');
    });

    it('limits events', async () => {
      const kube = await api.client();
      const event = (number) => ({
        metadata: { name: `event-${number}` },
        involvedObject: { namespace: 'default' },
      });
      // Without the client's own retries, which would wait the limit out.
      const posts = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12].map((number) =>
        kube.exchange('POST', '/api/v1/namespaces/default/events', {
          type: 'application/json',
          value: event(number),
        }),
      );
      expect(new Set((await Promise.all(posts)).map(({ status }) => status))).toEqual(new Set([201, 429]));
    });

    it('enforces restricted pods outside kube-system, and the admission configuration', async () => {
      expect((await api.tryKubectl('run', 'a', '--image=a')).stderr).toContain(
        'violates PodSecurity "restricted',
      );
      await api.kubectl('run', 'a', '--image=a', '-n', 'kube-system');
      expect((await api.tryKubectl('create', 'service', 'clusterip', 'a', '--tcp=80')).stderr).toContain(
        'insufficient quota',
      );
    });

    it("writes with the spec's encryption key", async () => {
      await api.kubectl('create', 'secret', 'generic', 'a', '--from-literal=key=value');
      expect(await api.stored('/registry/secrets/default/a')).toMatch(/^k8s:enc:aescbc:v1:mine:/);
      expect(await api.stored('/registry/configmaps/default/audited')).toMatch(/^k8s:enc:aescbc:v1:mine:/);
    });

    it('gets each value of a repeated flag', async () => {
      await api.kubectl('create', 'serviceaccount', 'a');
      const [, claims] = (await api.kubectl('create', 'token', 'a')).split('.');
      expect(JSON.parse(Buffer.from(claims, 'base64url')).aud).toEqual(['first', 'second']);
    });
  },
);
