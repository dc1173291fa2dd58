// The names are under .invalid, so nothing but the test's own proxy can lead anywhere.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { keyDigestOf } from '../../infra/embedded/token-transport.ts';
import { tunnelTo } from '../../infra/proxy.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../shared/pki/certificates.ts';
import { CLI, runNode } from '../support/aws/deployment.ts';
import { workspace } from '../support/workspace.ts';

const asked = [];
const proxy = createServer().on('connect', ({ url, headers }, client) => {
  asked.push([url, headers['proxy-authorization']]);
  if (url.startsWith('blocked.')) return client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  client.write('HTTP/1.1 200 OK\r\n\r\n');
  pipeline(client, connect(home.address().port, '127.0.0.1'), client, () => {});
});
let home;
let authority;
let served;
let HTTPS_PROXY;

beforeAll(async () => {
  authority = await createAuthority('test');
  served = await issueCertificate(
    authority,
    { commonName: 'home', hosts: ['home.invalid'], usages: ['server'] },
    DAY_MS,
  );
  home = createTlsServer({ cert: served.certificate, key: served.key }, (_, response) =>
    response.end('{"items":[]}'),
  );
  await Promise.all([home, proxy].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  HTTPS_PROXY = `http://me:p%40ss@127.0.0.1:${proxy.address().port}`;
});
afterAll(() => {
  vi.unstubAllEnvs();
  for (const server of [home, proxy]) server.close().closeAllConnections();
});

function list(host, env = {}) {
  const { directory, write } = workspace();
  write('ca', authority.certificate);
  const trust = { NODE_EXTRA_CA_CERTS: join(directory, 'ca') };
  return runNode([CLI, 'list', '--json'], {
    HOME: directory,
    HTTPS_PROXY,
    KEELSON_URL: `https://${host}/api`,
    ...trust,
    ...env,
  });
}

it('reaches a home on AWS through HTTPS_PROXY, and still checks its certificate', async () => {
  expect(await list('home.invalid')).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(asked).toEqual([['home.invalid:443', `Basic ${btoa('me:p@ss')}`]]);

  const [other, blocked] = await Promise.all([list('other.invalid'), list('blocked.invalid')]);
  expect(other.stderr).toContain("does not match certificate's altnames");
  expect(blocked.stderr).toContain('answered HTTP 403 when asked for blocked.invalid:443');
  expect(blocked.stderr).not.toContain('p%40ss');
});

it('reaches a shared home through it too', async () => {
  const KEELSON_TOKEN = `keelson-token1.${'a'.repeat(12)}.${'b'.repeat(43)}.${keyDigestOf(new X509Certificate(served.certificate))}`;

  expect(await list('shared.invalid:7444', { KEELSON_TOKEN })).toMatchObject({ code: 0, stdout: '[]\n' });
  expect(asked.at(-1)[0]).toBe('shared.invalid:7444');
});

it.for(['home.invalid', 'localhost', '127.0.0.1', '[::1]'])(
  'leaves %s out, as loopback or by NO_PROXY',
  async (host) => {
    for (const name of ['HTTPS_PROXY', 'https_proxy']) vi.stubEnv(name, HTTPS_PROXY);
    for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, 'example.com, .invalid');

    expect(await tunnelTo(new URL(`https://${host}`))).toBeUndefined();
  },
);
