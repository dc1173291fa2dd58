// The real connector, against a home's listener on loopback.
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { allowedAddress, parseRule } from '../../cli/site/allowance.ts';
import { listenForTokens } from '../../infra/embedded/token-listener.ts';
import { needsCheck } from '../../shared/health/due.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';
import { SEEDED } from '../support/fixtures.ts';
import { eventually, specAt, TestHome } from '../support/home.ts';
import { launch } from '../support/lab.ts';
import { closedPort } from '../support/loopback.ts';
import { freePorts } from '../support/servers/daemon.ts';
import { CLI } from '../support/workspace.ts';

describe('--allow', () => {
  const allows = (rule, address, port = 22) => allowedAddress([parseRule(rule)], { address, port });

  it('covers just the addresses and ports that it names', async () => {
    const dotted = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');
    const address = fc.integer({ min: 2 ** 24, max: 2 ** 31 - 1 });
    await fc.assert(
      fc.asyncProperty(address, fc.integer({ min: 8, max: 32 }), fc.nat(23), async (base, bits, flipped) => {
        const [rule, other] = [`${dotted(base)}/${bits}:22,6443`, dotted(base ^ (1 << flipped))];
        expect(await allows(rule, other, 6443)).toBe(flipped < 32 - bits ? other : undefined);
        expect(await allows(rule, dotted(base), 23)).toBeUndefined();
      }),
      SEEDED,
    );
  });

  it('judges the address that a name or another spelling stands for', async () => {
    expect(await allows('127.0.0.1:22', 'localhost')).toBe('127.0.0.1');
    expect(await allows('192.0.2.0/24:22', 'localhost')).toBeUndefined();
    expect(await allows('[::/0]:22', '::ffff:127.0.0.1')).toBeUndefined();
    expect(await allows('0.0.0.0/0:22', '0.0.0.0')).toBeUndefined();
    expect(await allows('API.example.com:22', 'api.example.com.')).toBe('api.example.com.');
  });

  it.for(['192.0.2.0/24', '192.0.2.0/33:22', '192.0.2:22', '*:22', 'host:0', 'host:70000', '::1:22', ''])(
    'refuses %j',
    (rule) => {
      expect(() => parseRule(rule)).toThrow('write a range');
    },
  );
});

describe('a connector', () => {
  let home;
  let url;
  let echo;
  const server = createServer((socket) => pipeline(socket, socket, () => {}));

  beforeAll(async () => {
    home = await TestHome.open();
    const [port] = await freePorts(1);
    url = `https://127.0.0.1:${port}`;
    await (await listenForTokens(`127.0.0.1:${port}`))(home.paths, home.runtime);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    echo = { address: '127.0.0.1', port: server.address().port };
  });
  afterAll(() => {
    server.close();
    return home.close();
  });

  const fileOf = (machine) => join(home.paths.directory, `${machine}.json`);
  function start(site, machine, token, { env = {}, to = url, ports = echo.port } = {}) {
    const flags = ['--url', to, '--allow', `127.0.0.0/8:${ports}`, '--credential-file', fileOf(machine)];
    const run = launch(process.execPath, [CLI, 'site', 'connect', site, ...flags], {
      env: { KEELSON_SITE_TOKEN: token, ...env },
    });
    onTestFinished(() => stop(run));
    return run;
  }
  const stop = ({ child, done }) => [child.kill('SIGKILL'), done][1];
  const online = (run) => eventually(() => expect(run.seen.stderr).toContain('Connected to')).then(() => run);
  const joined = async (site, machine = site, options = {}) =>
    online(start(site, machine, (await home.client.sites.add(site)).token, options));
  const connectorsOf = async (site) =>
    (await home.client.sites.list()).find(({ name }) => name === site).connectors;
  const shutOut = (words) => ({ code: 3, stderr: expect.stringContaining(words) });
  function dialerTo(site) {
    const dialer = home.store.dialerFor({ site });
    onTestFinished(() => dialer.close());
    return dialer;
  }
  async function expectEcho(stream) {
    stream.write('hello');
    expect(String((await once(stream, 'data'))[0])).toBe('hello');
  }

  it('joins once with a token, keeps a credential of its own, and dials only what it allows', async () => {
    const { token } = await home.client.sites.add('one');
    const first = await online(start('one', 'one', token));
    await expectEcho(await dialerTo('one').open(echo));
    await expect(dialerTo('one').open(await closedPort())).rejects.toThrow(
      'is not allowed to dial 127.0.0.2',
    );

    expect(await start('one', 'thief', token).done).toMatchObject(shutOut('has been used already'));
    expect(await start('other', 'other', token).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is for the site "one"'),
    });
    expect(statSync(fileOf('one')).mode & 0o777).toBe(0o600);
    expect(readFileSync(fileOf('one'), 'utf8')).not.toContain(token);

    await stop(first);
    // Neither a wrong token nor the one that it has used costs it its place.
    expect(
      await start('one', 'one', token.replace(/\.[\w-]{43}\./, `.${'A'.repeat(43)}.`)).done,
    ).toMatchObject(shutOut('not one of'));
    const waiting = dialerTo('one').open(echo);
    start('one', 'one', token);
    await expectEcho(await waiting);
  });

  it('refuses a token that has expired', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 25 * 3_600_000 });
    const { token } = await home.client.sites.add('late').finally(() => vi.useRealTimers());

    expect(await start('late', 'late', token).done).toMatchObject(shutOut('expired at'));
    expect(await connectorsOf('late')).toMatchObject([{ state: 'Expired' }]);
  });

  it('replaces its credential without dropping a connection, and ends when it is revoked', async () => {
    const run = await joined('two');
    const dialer = dialerTo('two');
    const stream = await dialer.open(echo);
    const old = readFileSync(fileOf('two'), 'utf8');

    await home.client.sites.rotate('two');
    await eventually(() => expect(run.seen.stderr.match(/Connected/g)).toHaveLength(2));
    await expectEcho(stream);
    expect(await connectorsOf('two')).toMatchObject([{ state: 'Online', isRotationDue: false }]);
    expect(await start('two', 'copy', JSON.parse(old).token).done).toMatchObject(shutOut('not one of'));

    await home.client.sites.revoke('two');
    expect(await run.done).toMatchObject(shutOut('was revoked'));
    expect([stream.destroyed, dialer.wasCut]).toEqual([true, true]);
    await expect(dialer.open(echo)).rejects.toThrow('The site "two" is offline');
  });

  it("stands by for another, and hears nothing of another site's", async () => {
    const [first, second] = [await joined('three', 'a'), await joined('three', 'b')];
    const [{ line: peer }] = await home.store.connectors.all('three');
    const heard = [];
    const elsewhere = await home.services.relay.open('one', { message: (message) => heard.push(message) });
    elsewhere.send({ type: 'packet', peer, stream: 's', segment: { number: 0, open: echo } });
    await eventually(() => expect(heard).toEqual([{ type: 'gone', peer }]));

    await stop(second);
    await expectEcho(await dialerTo('three').open(echo));
    await online(start('three', 'b'));
    await stop(first);
    await expectEcho(await dialerTo('three').open(echo));
  });

  it('dials through a proxy', async () => {
    const asked = [];
    const proxy = createProxy().on('connect', (request, socket) => {
      asked.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(Number(new URL(url).port), '127.0.0.1'), socket, () => {});
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());

    await joined('four', 'four', {
      to: 'https://home.invalid:7444',
      env: { HTTPS_PROXY: `127.0.0.1:${proxy.address().port}` },
    });
    await expectEcho(await dialerTo('four').open(echo));
    expect(asked).toEqual(['home.invalid:7444']);
  });

  it('leaves a cluster unknown and not failed while its site is offline, and due once that returns', async () => {
    const host = await closedPort();
    const { token } = await home.client.sites.add('five');
    await home.seed('remote', specAt(host, { site: 'five' }), { site: 'five' });
    await STEP_HANDLERS['check-clusters']({ clusters: ['remote'] }, home.services);

    const { conditions, nodes, site, health } = await home.client.status('remote');
    expect(conditions).toMatchObject([
      { status: 'Unknown', reason: 'SiteOffline' },
      {},
      { type: 'Stalled', status: 'False' },
    ]);
    expect([site, nodes[0].state]).toEqual([{ name: 'five', isOnline: false }, 'Ready']);
    expect(new Set(health.map(({ message }) => message))).toEqual(new Set(['The site "five" is offline.']));
    const isDue = async () => needsCheck(home.store, await home.cluster('remote'), Date.now());
    expect(await isDue()).toBe(false);
    const { failure } = await home.ended(home.client.plan('remote', specAt(host, { site: 'five' })));
    expect(failure.message).toMatch(/^The site "five" is offline/);

    await online(start('five', 'five', token, { ports: host.port }));
    expect(await isDue()).toBe(true);
    await STEP_HANDLERS['check-clusters']({ clusters: ['remote'] }, home.services);
    expect((await home.client.status('remote')).conditions[2].message).toMatch(
      /unreachable over SSH.*ECONNREFUSED/,
    );
  });
});
