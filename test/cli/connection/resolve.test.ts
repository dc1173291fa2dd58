import { join, relative } from 'node:path';
import { expect, it } from 'vitest';
import { resolveConnection } from '../../../cli/connection/resolve.ts';
import type { ConnectionSpec } from '../../../shared/spec/blocks/agent.ts';
import { folderWith, HOST, kubeconfig, linesOf, OTHER_PAIR, PAIR } from './fixtures.ts';

function resolveWith(config: object | string, fields: ConnectionSpec = {}, env = {}) {
  return resolveConnection({ config_path: 'config', ...fields }, folderWith({ config }), env);
}

it('reads the files that a kubeconfig names from its own folder', () => {
  const folder = folderWith({
    'kube/config': kubeconfig(
      { 'client-certificate': 'pki/me.crt', 'client-key': 'pki/me.key', tokenFile: 'token', token: 'older' },
      { 'certificate-authority': '../ca.crt', 'tls-server-name': 'kubernetes' },
    ),
    'kube/pki/me.crt': PAIR.certificate,
    'kube/pki/me.key': PAIR.key,
    'kube/token': 'from-file\n',
    'ca.crt': OTHER_PAIR.certificate,
  });
  expect(resolveConnection({ config_path: '~/kube/config' }, '/', { HOME: folder })).toStrictEqual({
    findings: [],
    connection: {
      host: HOST,
      tls_server_name: 'kubernetes',
      cluster_ca_certificate: OTHER_PAIR.certificate,
      token: 'from-file',
      client_certificate: PAIR.certificate,
      client_key: PAIR.key,
    },
  });
});

it('takes the same certificates from base64 in a kubeconfig and from PEM in variables', () => {
  const fromFile = resolveWith(
    kubeconfig(
      { 'client-certificate-data': btoa(PAIR.certificate), 'client-key-data': btoa(PAIR.key) },
      { 'certificate-authority-data': btoa(OTHER_PAIR.certificate) },
    ),
  );
  const fromVariables = resolveConnection({ host: HOST }, '/', {
    KUBE_CLIENT_CERT_DATA: PAIR.certificate,
    KUBE_CLIENT_KEY_DATA: PAIR.key,
    KUBE_CLUSTER_CA_CERT_DATA: OTHER_PAIR.certificate,
  });
  expect(fromFile.connection.client_key).toBe(PAIR.key);
  expect(fromVariables).toEqual(fromFile);
});

it('consults neither KUBECONFIG, nor ~/.kube/config, nor the pod that it runs in', () => {
  const home = folderWith({ '.kube/config': kubeconfig() });
  const env = { HOME: home, KUBECONFIG: join(home, '.kube/config'), KUBERNETES_SERVICE_HOST: '127.0.0.1' };
  expect(linesOf(resolveConnection({}, home, env))).toEqual([
    expect.stringMatching(/^error connection.host/),
  ]);
});

it('takes a relative path in a variable from the working directory', () => {
  const path = relative(process.cwd(), join(folderWith({ config: kubeconfig() }), 'config'));
  expect(
    resolveConnection({}, join(folderWith(), 'a/b/c/d/e/f'), { KUBE_CONFIG_PATH: path }).connection.host,
  ).toBe(HOST);
});

it('skips a missing file in a list, with a warning', () => {
  const result = resolveConnection(
    { config_paths: ['gone', 'config'] },
    folderWith({ config: kubeconfig() }),
    {},
  );
  expect(result.connection.host).toBe(HOST);
  expect(linesOf(result)).toEqual([
    expect.stringMatching(/^warning connection.config_paths: .*gone is missing/),
  ]);
});

it('warns of a context option that has no file, and allows a host alone', () => {
  const result = resolveConnection({ host: '127.0.0.1:6443/' }, '/', { KUBE_CTX: 'main' });
  expect(result.connection).toStrictEqual({ host: HOST });
  expect(linesOf(result)).toEqual([
    'warning connection.config_context: Has no effect without config_path or config_paths. The value is from KUBE_CTX.',
  ]);
});

it('keeps an explicit http://, with a warning', () => {
  const result = resolveConnection({ host: 'http://127.0.0.1:8001', token: 't' }, '/', {});
  expect(result.connection.host).toBe('http://127.0.0.1:8001');
  expect(linesOf(result)).toEqual([expect.stringMatching(/^warning connection.host: .*unencrypted/)]);
});

it.each([
  ['true', true],
  ['1', true],
  ['on', true],
  ['yes', undefined],
  ['false', undefined],
])('reads KUBE_INSECURE=%s as %s', (KUBE_INSECURE, insecure) => {
  expect(resolveConnection({ host: HOST }, '/', { KUBE_INSECURE }).connection.insecure).toBe(insecure);
});

it("lets insecure replace a kubeconfig's CA, with a warning, and a CA replace its insecure", () => {
  const unchecked = resolveWith(kubeconfig({}, { 'certificate-authority': 'gone' }), { insecure: true });
  expect(unchecked.connection).toStrictEqual({ host: HOST, insecure: true });
  expect(linesOf(unchecked)).toEqual([expect.stringMatching(/^warning connection.insecure/)]);

  const skipping = kubeconfig({}, { 'insecure-skip-tls-verify': true });
  const authority = { cluster_ca_certificate: PAIR.certificate };
  expect(resolveWith(skipping).connection.insecure).toBe(true);
  expect(resolveWith(skipping, { insecure: false }).connection).toStrictEqual({ host: HOST });
  expect(resolveWith(skipping, authority).connection).toStrictEqual({ host: HOST, ...authority });
});

it("warns that a kubeconfig's certificate outranks a token that is added to it", () => {
  const user = { 'client-certificate-data': btoa(PAIR.certificate), 'client-key-data': btoa(PAIR.key) };
  expect(linesOf(resolveWith(kubeconfig(user), { token: 't' }))).toEqual([
    expect.stringMatching(/^warning connection.token: .*tries that first/),
  ]);
});

it('needs nothing of what is overridden', () => {
  const result = resolveWith(kubeconfig({ tokenFile: 'gone', 'auth-provider': { name: 'oidc' } }), {
    token: 't',
  });
  expect(result).toEqual({ connection: { host: HOST, token: 't' }, findings: [] });
});

const BOTH = { 'insecure-skip-tls-verify': true, 'certificate-authority-data': btoa(PAIR.certificate) };

it.each<[string, object | string, ConnectionSpec, RegExp]>([
  ['a missing file', {}, { config_path: 'gone' }, /config_path: Cannot read .*no such file/],
  ['broken YAML', 'users:\n- token: "hunter2\n  x: [', {}, /config_path: .*not valid YAML at line \d/],
  ['400,000 levels', '['.repeat(400_000), {}, /config_path: .*limit of 500 levels at line 1/],
  ['another document', 'hunter2', {}, /config_path: .*not a kubeconfig/],
  ['a wrong type', kubeconfig({ token: ['hunter2'] }), {}, /config_path: .*users.0.user.token/],
  [
    'no current context',
    { ...kubeconfig(), 'current-context': '' },
    {},
    /config_context: .*no current context/,
  ],
  ['an unknown context', kubeconfig(), { config_context: 'x' }, /config_context: .*"x". It has main/],
  ['an unknown cluster', kubeconfig(), { config_context_cluster: 'x' }, /config_context_cluster: /],
  ['an unknown user', kubeconfig(), { config_context_auth_info: 'x' }, /config_context_auth_info: /],
  ['a missing CA file', kubeconfig({}, { 'certificate-authority': 'gone' }), {}, /config_path: Cannot read/],
  [
    'an auth-provider',
    kubeconfig({ 'auth-provider': { name: 'gcp' } }),
    {},
    /auth-provider, which is not supported/,
  ],
  [
    'impersonation',
    kubeconfig({ as: 'jo' }),
    { token: 'hunter2' },
    /impersonates another, which is not supported/,
  ],
  ['impersonated groups', kubeconfig({ 'as-groups': ['dev'] }), {}, /impersonates/],
  [
    'a token with a password',
    kubeconfig(),
    { username: 'u', password: 'hunter2' },
    /token: .*is from .*config/,
  ],
  ['a CA with insecure', kubeconfig({}, BOTH), {}, /insecure: A CA/],
  ['a lone certificate', kubeconfig({}), { client_certificate: PAIR.certificate }, /client_key: Is required/],
  ['a key that is not PEM', kubeconfig({ 'client-key-data': btoa('hunter2') }), {}, /client_key: Must be/],
  ['a password in the host', kubeconfig({}, { server: 'https://u:hunter2@127.0.0.1' }), {}, /host: Must not/],
])('refuses %s, and quotes no secret', (_title, config, fields, message) => {
  const lines = linesOf(resolveWith(config, fields));
  expect(lines).toEqual([expect.stringMatching(message)]);
  expect(lines[0]).toMatch(/^error connection\./);
  expect(lines[0]).not.toContain('hunter2');
});
