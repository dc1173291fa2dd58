import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { pluginOfSpec, runPlugin } from '../../../cli/connection/exec-plugin.ts';
import { resolveConnection } from '../../../cli/connection/resolve.ts';
import { folderWith, HOST, kubeconfig, linesOf, PAIR, V1 } from './fixtures.ts';

const EXEC = { api_version: V1, command: './plugin', args: [], env: {} };
const RECORD = `printf '%s\\n' "$KUBERNETES_EXEC_INFO" "$1" "$OWN" "$INHERITED" > "$0.ran"`;

function printing(status: object, apiVersion = V1): string {
  return `#!/bin/sh\n${RECORD}\nprintf '%s' '${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}'\n`;
}

it.each([V1, `${V1}beta1`])("runs a kubeconfig's plugin of %s from the file's folder", (apiVersion) => {
  const exec = {
    apiVersion,
    command: 'bin/plugin',
    args: ['two words; $HOME'],
    env: [{ name: 'OWN', value: 'own' }],
    provideClusterInfo: true,
    interactiveMode: 'Never',
  };
  const cluster = {
    'certificate-authority-data': btoa(PAIR.certificate),
    extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'edge' } }],
  };
  const folder = folderWith({
    'kube/config': kubeconfig({ exec }, cluster),
    'kube/bin/plugin': printing({ token: 'issued' }, apiVersion),
  });

  const result = resolveConnection({ config_path: 'kube/config' }, folder, {
    OWN: 'outer',
    INHERITED: 'outer',
  });

  expect(result).toEqual({
    findings: [],
    connection: { host: HOST, cluster_ca_certificate: PAIR.certificate, token: 'issued' },
  });
  const [info, ...rest] = readFileSync(join(folder, 'kube/bin/plugin.ran'), 'utf8').trim().split('\n');
  expect(rest).toEqual(['two words; $HOME', 'own', 'outer']);
  expect(JSON.parse(info)).toEqual({
    apiVersion,
    kind: 'ExecCredential',
    spec: {
      interactive: false,
      cluster: {
        server: HOST,
        'certificate-authority-data': btoa(PAIR.certificate),
        config: { audience: 'edge' },
      },
    },
  });
});

it("finds the spec's plugin in PATH, and puts its certificate in place of the file's credentials", () => {
  const folder = folderWith({
    config: kubeconfig(),
    'bin/plugin': printing({ clientCertificateData: PAIR.certificate, clientKeyData: PAIR.key }),
  });
  const spec = { config_path: 'config', exec: { ...EXEC, command: 'plugin' } };
  expect(resolveConnection(spec, folder, { PATH: join(folder, 'bin') })).toStrictEqual({
    findings: [],
    connection: { host: HOST, client_certificate: PAIR.certificate, client_key: PAIR.key },
  });
  expect(readFileSync(join(folder, 'bin/plugin.ran'), 'utf8')).not.toContain('cluster');
});

it.each([
  ['a credential is given', { host: HOST, token: 't' }, /^warning connection.exec: Is not run/],
  ['the connection is refused anyway', {}, /^error connection.host/],
])('runs no plugin when %s', (_title, fields, line) => {
  const folder = folderWith({ plugin: printing({ token: 'issued' }) });
  expect(linesOf(resolveConnection({ ...fields, exec: EXEC }, folder, {}))).toEqual([
    expect.stringMatching(line),
  ]);
  expect(existsSync(join(folder, 'plugin.ran'))).toBe(false);
});

it.each([
  ['fails', '#!/bin/sh\necho hunter2; exit 3', {}, /exit code 3/],
  ['prints something else', '#!/bin/sh\necho hunter2', {}, /did not print an ExecCredential/],
  ['changes the version', printing({ token: 'hunter2' }, `${V1}beta1`), {}, /another API version/],
  ['gives nothing', printing({}), {}, /neither a token nor/],
  ['gives two lines', printing({ token: 'hunter2\nx' }), {}, /one line.*from the exec plugin/],
  ['gives no key', printing({ clientCertificateData: PAIR.certificate }), {}, /client_key: Is required/],
  ['is too old', '', { apiVersion: `${V1}alpha1` }, /must have the API version/],
  ['is missing', '', { command: './gone', installHint: 'See the wiki.' }, /not found. See the wiki./],
])('refuses a plugin that %s, and quotes none of its output', (_title, plugin, fields, message) => {
  const config = kubeconfig({
    exec: { apiVersion: V1, command: './plugin', args: null, env: null, ...fields },
  });
  const lines = linesOf(resolveConnection({ config_path: 'config' }, folderWith({ plugin, config }), {}));
  expect(lines).toEqual([expect.stringMatching(message)]);
  expect(lines[0]).toMatch(/^error /);
  expect(lines[0]).not.toContain('hunter2');
});

it('stops a plugin that does not finish', () => {
  const plugin = pluginOfSpec(
    { ...EXEC, command: process.execPath, args: ['-e', 'setInterval(() => {}, 1000)'] },
    '/',
  );
  expect(() => runPlugin(plugin, {}, 100)).toThrow('did not finish in 0.1 s');
});
