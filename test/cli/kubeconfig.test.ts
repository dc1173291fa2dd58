import { X509Certificate } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { specAt, TestHome } from '../support/home.ts';
import { launch, succeeded } from '../support/lab.ts';
import { closedPort } from '../support/loopback.ts';
import { CLI, failure, workspace } from '../support/workspace.ts';

async function withCluster() {
  const space = workspace();
  const home = await TestHome.open(space.home);
  const authentication = { oidc: { issuer_url: 'https://id.example.com', client_id: 'kubernetes' } };
  await home.seed('edge', specAt(await closedPort(), { authentication }), { bindings: [{ role: 'view' }] });
  await home.runtime.close();
  const merge = async (...flags) => {
    succeeded(await space.keelson('kubeconfig', 'edge', '--merge', ...flags));
    return parse(readFileSync(join(space.directory, '.kube/config'), 'utf8'));
  };
  return { ...space, merge };
}

it('merges each kind beside the others, and leaves no key behind when --exec replaces one', async () => {
  const { merge } = await withCluster();
  for (const flags of [[], ['--role', 'view'], ['--oidc']]) await merge(...flags);

  const { contexts, users } = await merge('--exec');

  expect(contexts.map(({ name }) => name.replace(/^.*:/, 'me:'))).toEqual([
    'edge',
    'me:view@edge',
    'oidc@edge',
  ]);
  expect(users.map(({ user }) => Object.keys(user).join())).toEqual([
    'exec',
    'client-certificate-data,client-key-data',
    'exec',
  ]);
});

it('renews from the home that wrote it, whichever is selected later, for 15 minutes and in a private cache', async () => {
  const { merge, directory } = await withCluster();
  const { command, args, env } = (await merge('--exec', '--role', 'view')).users[0].user.exec;
  const later = {
    HOME: directory,
    KEELSON_URL: 'https://127.0.0.1:9',
    KEELSON_TOKEN: 'another',
    KEELSON_HOME: '/nowhere',
  };
  const pinned = Object.fromEntries(env.map(({ name, value }) => [name, value]));

  const { status } = JSON.parse(
    succeeded(await launch(command, args, { env: { ...later, ...pinned } }).done),
  );

  const { validTo, subject } = new X509Certificate(status.clientCertificateData);
  expect(subject).toContain('O=keelson:view');
  expect(Date.parse(validTo) - Date.parse(status.expirationTimestamp)).toBeGreaterThan(0);
  expect(Date.parse(validTo) - Date.now()).toBeLessThanOrEqual(15 * 60_000);
  const cache = join(directory, '.cache/keelson/credentials');
  expect(readdirSync(cache).map((name) => statSync(join(cache, name)).mode & 0o777)).toEqual([0o600]);
});

it('names keelson without a path where it is installed', async () => {
  const { directory, home } = await withCluster();
  mkdirSync(join(directory, 'bin'));
  symlinkSync(CLI, join(directory, 'bin/keelson'));
  const env = { PATH: join(directory, 'bin'), KEELSON_HOME: home.directory };

  const written = succeeded(
    await launch(process.execPath, [CLI, 'kubeconfig', 'edge', '--exec'], { env }).done,
  );

  expect(parse(written).users[0].user.exec).toMatchObject({
    command: 'keelson',
    args: ['credential', 'edge'],
  });
});

it.for([
  ['--oidc --role view', '--role has no effect with --oidc'],
  ['--exec --type kube-proxy', '--type has no effect with --exec'],
  ['--exec --ttl 1h', 'at most 15m'],
  ['--role reader', 'choose one of view, edit, admin'],
])('refuses %s', async ([flags, words]) => {
  expect(await workspace().keelson('kubeconfig', 'edge', ...flags.split(' '))).toEqual(failure(words));
});
