import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer, get } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  RECORDED_AN_HOUR,
  REQUESTS_A_SECOND,
  TokenGate,
  WRONG_TOKENS_A_MINUTE,
} from '../../../../infra/embedded/token-gate.ts';
import { listenForTokens } from '../../../../infra/embedded/token-listener.ts';
import { tokenTransport } from '../../../../infra/embedded/token-transport.ts';
import { KeelsonClient } from '../../../../shared/contract/client.ts';
import { MAX_REQUEST_BYTES } from '../../../../shared/contract/requests.ts';
import { createAuthority, DAY_MS, issueCertificate } from '../../../../shared/pki/certificates.ts';
import { TestHome } from '../../../support/home.ts';
import { launch, succeeded } from '../../../support/lab.ts';
import { freePorts } from '../../../support/servers/daemon.ts';
import { CLI, failure, PATIENTLY, workspace } from '../../../support/workspace.ts';

/** With its id and its home's key, and another secret. */
const forged = (token) => token.replace(/\.[\w-]{43}\./, `.${'A'.repeat(43)}.`);

describe('the listener', () => {
  let home;
  let url;
  const tokenFor = async (name, ttlSeconds) => {
    await home.client.grants.add({ principal: name, role: 'admin', selector: '*' });
    return home.client.tokens.create({ name, ttlSeconds });
  };
  const clientOf = (token) => new KeelsonClient(tokenTransport(url, token));

  beforeAll(async () => {
    home = await TestHome.open();
    const [port] = await freePorts(1);
    url = `https://127.0.0.1:${port}`;
    await (await listenForTokens(`127.0.0.1:${port}`))(home.paths, home.runtime);
  });
  afterAll(() => home.close());

  it('takes a token until it is revoked, records what it refuses, and stores no secret', async () => {
    const [{ id, token }, spare] = [await tokenFor('ci'), await tokenFor('ci')];
    expect(await clientOf(token).list()).toEqual([]);
    await home.client.tokens.revoke(id);

    await expect(clientOf(token).list()).rejects.toMatchObject({
      status: 401,
      message: expect.stringContaining('was revoked'),
    });
    await expect(clientOf(forged(spare.token)).list()).rejects.toThrow("not one of this home's");
    expect((await clientOf(spare.token).history.trail()).slice(0, 2)).toMatchObject([
      { action: 'refused', by: 'address 127.0.0.1', detail: "The token is not one of this home's." },
      { action: 'refused', detail: expect.stringContaining(`${id} of ci was revoked`) },
    ]);
    const files = readdirSync(home.paths.directory, { recursive: true }).map((name) =>
      join(home.paths.directory, name),
    );
    const stored = files
      .filter((path) => statSync(path).isFile())
      .map((path) => readFileSync(path, 'latin1'));
    const seen = [...stored, ...home.log, JSON.stringify(await home.client.tokens.list())].join();
    expect(seen).toContain(id);
    for (const each of [token, spare.token]) expect(seen).not.toContain(each.split('.')[2]);
  });

  it("has none of the engine's own routes, and refuses a body past the limit", async () => {
    const send = tokenTransport(url, (await tokenFor('boss')).token);

    for (const [method, path] of [
      ['GET', '/engine'],
      ['POST', '/engine/stop?force=yes'],
      ['POST', '/engine/freeze'],
    ])
      expect((await send({ method, path, headers: {} })).status).toBe(404);
    const body = ' '.repeat(MAX_REQUEST_BYTES + 1);
    expect((await send({ method: 'PUT', path: '/v1/clusters/edge', headers: {}, body })).status).toBe(413);
  });

  it('answers a request without a token with nothing but that', async () => {
    const [response] = await once(
      get(`${url}/v1/clusters`, { rejectUnauthorized: false, agent: false }),
      'response',
    );

    expect(response.resume().statusCode).toBe(401);
  });

  it('is the only server that a token is sent to', async () => {
    const { certificate: cert, key } = await createAuthority('keelson-agents');
    const requests = [];
    const other = createServer({ cert, key }, (request, response) =>
      response.end(requests.push(request) && '{}'),
    );
    await once(other.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void other.close());
    const { token } = await tokenFor('boss');

    const client = new KeelsonClient(tokenTransport(`https://127.0.0.1:${other.address().port}`, token));
    await expect(client.list()).rejects.toThrow('The token was not sent');
    expect(requests).toEqual([]);
    expect(() => tokenTransport('http://127.0.0.1:9', token)).toThrow('https://HOST:PORT');
    expect(() => tokenTransport(url, token.slice(0, -1))).toThrow('not whole');
  });

  describe('its gate', () => {
    /** The clock stands still, so that no limit's window ends by itself. */
    function gateAt() {
      vi.useFakeTimers({ toFake: ['Date'] });
      onTestFinished(() => void vi.useRealTimers());
      const gate = new TokenGate(home.services);
      return (token, address = '192.0.2.1') =>
        gate.admit(`Bearer ${token}`, address).catch(({ status }) => status);
    }
    const times = (count, action) => Promise.all(Array.from({ length: count }, (_, index) => action(index)));
    const pass = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000);

    it('refuses a token that has expired', async () => {
      const { token } = await tokenFor('brief', 60);
      const admit = gateAt();

      expect(await admit(token)).toBe('brief');
      pass(61);
      expect(await admit(token)).toBe(401);
    });

    it('throttles guesses from one address, and shuts out neither its users nor other addresses', async () => {
      const [inUse, fresh] = [await tokenFor('ci'), await tokenFor('new')];
      const admit = gateAt();
      await admit(inUse.token);

      const answers = await times(30, () => admit(forged(inUse.token)));
      expect(answers.filter((status) => status === 401)).toHaveLength(WRONG_TOKENS_A_MINUTE);
      expect([await admit(fresh.token), await admit(inUse.token)]).toEqual([429, 'ci']);
      pass(61);
      expect(await admit(fresh.token)).toBe('new');
    });

    it('records only so many wrong tokens an hour, from however many addresses', async () => {
      const admit = gateAt();
      await times(RECORDED_AN_HOUR + 20, (index) => admit('wrong', `198.51.100.${index}`));

      const trail = await home.client.history.trail({ limit: 500 });
      expect(trail.filter(({ by }) => by.includes('198.51.100.'))).toHaveLength(RECORDED_AN_HOUR);
    });

    it("limits each caller's rate by itself", async () => {
      const [busy, calm] = [await tokenFor('busy'), await tokenFor('calm')];
      const admit = gateAt();
      // With no round trip to the store, no timer of the limiter's can end the second, however slow this machine is.
      const records = new Map((await home.store.tokens.all()).map((record) => [record.id, record]));
      const reads = vi
        .spyOn(home.services.table, 'get')
        .mockImplementation(async ({ sk }) => records.get(sk));
      onTestFinished(() => reads.mockRestore());
      await admit(busy.token);

      const answers = await times(REQUESTS_A_SECOND + 9, () => admit(busy.token));
      expect(answers.filter((answer) => answer === 429)).toHaveLength(10);
      expect(await admit(calm.token)).toBe('calm');
    });
  });
});

it('shares a home by its commands, with its own certificate or a supplied one', async () => {
  const { directory, home, keelson, write } = workspace();
  const [port] = await freePorts(1);
  const authority = await createAuthority('company');
  const serving = await issueCertificate(
    authority,
    { commonName: 'home', usages: ['server'], hosts: ['127.0.0.1'] },
    DAY_MS,
  );
  for (const [name, text] of Object.entries({
    ca: authority.certificate,
    crt: serving.certificate,
    tls: serving.key,
  }))
    write(name, text);
  const serve = async (...args) => {
    const child = spawn(process.execPath, [CLI, 'serve', '--listen', `127.0.0.1:${port}`, ...args], {
      cwd: directory,
      env: { HOME: directory, KEELSON_HOME: home.directory },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    let said = '';
    child.stderr.on('data', (text) => {
      said += text;
    });
    await vi.waitFor(() => expect(said).toContain('Serving'), PATIENTLY);
    return () => child.kill() && once(child, 'exit');
  };
  const remote = {
    KEELSON_URL: `https://127.0.0.1:${port}`,
    KEELSON_TOKEN_FILE: join(directory, 'ci.token'),
  };
  const ci = (args, env = {}) =>
    launch(process.execPath, [CLI, ...args.split(' ')], { env: { ...remote, ...env } }).done;

  const stop = await serve();
  succeeded(await keelson('token', 'create', 'ci', '-o', 'ci.token'));
  expect(statSync(remote.KEELSON_TOKEN_FILE).mode & 0o777).toBe(0o600);
  // As an editor on Windows would save it.
  write('ci.token', `\uFEFF${readFileSync(remote.KEELSON_TOKEN_FILE, 'utf8').trim()}\r\n`);
  expect(await ci('list')).toEqual(failure('ci has no grant'));
  expect(await keelson('grant', 'add', 'ci', '--role', 'viewer')).toEqual(failure('Say on which clusters'));
  succeeded(await keelson('grant', 'add', 'ci', '--role', 'user', '--selector', 'team=a', '--max-ttl', '8h'));
  expect(succeeded(await ci('grant list'))).toMatch(
    /ci +user +team=a +view in the whole cluster, for up to 8h/,
  );
  expect(await ci('list', { KEELSON_URL: '' })).toEqual(failure('KEELSON_URL is not'));
  await stop();

  await serve('--tls-cert', 'crt', '--tls-key', 'tls');
  expect(await ci('list')).toEqual(failure('NODE_EXTRA_CA_CERTS'));
  succeeded(await ci('list', { NODE_EXTRA_CA_CERTS: join(directory, 'ca') }));
  expect(succeeded(await keelson('audit', '--by', 'ci'))).toMatch(/ci +refused +GET \/v1\/clusters/);
});
