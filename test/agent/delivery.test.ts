import { renameSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer, type IncomingMessage } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { deliveryFailureSchema } from '../../shared/contract/heartbeat.ts';
import { createAuthority } from '../../shared/pki/certificates.ts';
import { closedPort, silentPort } from '../support/loopback.ts';
import {
  eventually,
  listen,
  PINNED,
  type RunningAgent,
  serverCertificate,
  startAgent,
  startControlPlane,
  startKubernetes,
  TOKEN,
} from './harness.ts';

async function failureOf(agent: RunningAgent) {
  return deliveryFailureSchema.parse(await agent.logged('undelivered'));
}

describe('trust', () => {
  it('delivers at once to the pinned certificate, whatever name it bears', async () => {
    const plane = await startControlPlane();
    const agent = startAgent(plane.url, (await startKubernetes()).env);

    expect(await plane.heartbeat()).toMatchObject({
      runtimeId: 'runtime-1',
      installation: 'installation-1',
      agentVersion: expect.stringMatching(/^\d+\.\d+\.\d+/),
    });
    expect(plane.received[0]?.request).toMatchObject({
      method: 'POST',
      url: '/v1/clusters/edge/heartbeat',
      headers: { authorization: `Bearer ${TOKEN}`, host: new URL(plane.url).host },
    });
    expect(await agent.logged('delivered')).toMatchObject({ failedAttempts: 0 });
  });

  it('without a pin, delivers to a certificate that an authority issued for the host', async () => {
    const plane = await startControlPlane(await serverCertificate('127.0.0.1'));
    startAgent(plane.url, {}, null);
    expect(await plane.heartbeat()).toMatchObject({ runtimeId: 'runtime-1' });
  });

  it.each([
    ['another self-signed certificate', () => createAuthority('pinned'), PINNED],
    ['a certificate that is valid but not pinned', () => serverCertificate('127.0.0.1'), PINNED],
    ['a certificate that the pinned one issued', () => serverCertificate('127.0.0.1', PINNED), PINNED],
    ['a self-signed certificate when there is no pin', async () => PINNED, null],
    ["another host's certificate when there is no pin", () => serverCertificate('127.0.0.9'), null],
  ])('sends nothing to %s', async (_title, certificate, pin) => {
    const plane = await startControlPlane(await certificate());
    expect(await failureOf(startAgent(plane.url, {}, pin))).toMatchObject({ failure: 'tls' });
    expect(plane.received).toEqual([]);
  });
});

describe('failures', () => {
  it.each([
    [401, { error: { message: `${TOKEN} is revoked.` } }, 'refused', 'HTTP 401: ******** is revoked.'],
    [403, { message: 'Forbidden' }, 'refused', 'HTTP 403: Forbidden'],
    [302, undefined, 'refused', 'HTTP 302'],
    [429, undefined, 'unavailable', 'HTTP 429'],
    [503, { message: 'x'.repeat(100_000) }, 'unavailable', 'HTTP 503'],
  ])('logs HTTP %i', async (status, body, failure, detail) => {
    const plane = await startControlPlane();
    plane.reply = { status, body };
    expect(await failureOf(startAgent(plane.url))).toEqual({ failure, detail });
  });

  it('stays healthy through an outage, and recovers without listing the cluster again', async () => {
    const { address, port } = await closedPort();
    const kubernetes = await startKubernetes();
    const agent = startAgent(`https://${address}:${port}/heartbeat`, kubernetes.env);
    expect(await failureOf(agent)).toMatchObject({ failure: 'unreachable' });
    const { healthPort } = await agent.logged('started');
    for (const path of ['healthz', 'readyz']) {
      expect((await fetch(`http://127.0.0.1:${healthPort}/${path}`)).status).toBe(200);
    }

    const plane = await startControlPlane(PINNED, port, address);

    expect((await agent.logged('delivered')).failedAttempts).toBeGreaterThan(0);
    expect((await plane.heartbeat()).inventory).toBeDefined();
    expect(kubernetes.requests.filter(({ url }) => url === '/version')).toHaveLength(1);
  });

  it('takes a server that hangs up as unreachable', async () => {
    const port = await listen(createServer((socket) => socket.once('data', () => socket.resetAndDestroy())));
    expect(await failureOf(startAgent(`https://127.0.0.1:${port}/`))).toMatchObject({
      failure: 'unreachable',
    });
  });
});

describe('proxies', () => {
  const CREDENTIALS = 'me:p%40ss-word';

  async function startProxy(scheme = 'http') {
    const { certificate, key } = await serverCertificate('127.0.0.2');
    const server = scheme === 'https' ? createHttpsServer({ cert: certificate, key }) : createHttpServer();
    const targets: string[] = [];
    server.on('connect', ({ url = '', headers }: IncomingMessage, client: Socket) => {
      targets.push(url);
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss-word')}`) {
        client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
        return;
      }
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      relay(client, Number(url.split(':')[1]));
    });
    return { targets, authority: `127.0.0.2:${await listen(server, 0, '127.0.0.2')}` };
  }

  function relay(client: Socket, port: number): void {
    const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client.on('error', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  }

  it.each([
    ['HTTPS_PROXY', 'http'],
    ['https_proxy', 'https'],
    ['ALL_PROXY', 'http'],
  ])('sends heartbeats, and nothing else, through %s over %s', async (variable, scheme) => {
    const [plane, proxy, kubernetes] = [
      await startControlPlane(),
      await startProxy(scheme),
      await startKubernetes(),
    ];
    startAgent(plane.url, { ...kubernetes.env, [variable]: `${scheme}://${CREDENTIALS}@${proxy.authority}` });

    expect((await plane.heartbeat()).inventory).toBeDefined();
    expect(proxy.targets).toEqual([new URL(plane.url).host]);
  });

  it('logs in to a SOCKS proxy', async () => {
    const plane = await startControlPlane();
    let login = '';
    const server = createServer((client) => {
      const steps = [
        () => client.write(Buffer.of(5, 2)),
        (message: Buffer) => {
          login = message.toString();
          client.write(Buffer.of(1, 0));
        },
        (message: Buffer) => {
          client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
          relay(client, message.readUInt16BE(message.length - 2));
        },
      ];
      client.on('data', (message) => steps.shift()?.(message));
    });
    startAgent(plane.url, { ALL_PROXY: `socks5://${CREDENTIALS}@127.0.0.1:${await listen(server)}` });

    await plane.heartbeat();
    expect(login).toBe('\x01\x02me\x09p@ss-word');
  });

  it('goes direct to what NO_PROXY names', async () => {
    const [plane, proxy] = [await startControlPlane(), await startProxy()];
    startAgent(plane.url, { HTTPS_PROXY: `${CREDENTIALS}@${proxy.authority}`, NO_PROXY: '127.0.0.0/8' });
    await plane.heartbeat();
    expect(proxy.targets).toEqual([]);
  });

  it.each([
    ['refuses the password', async () => `http://me:hunter2@${(await startProxy()).authority}`, /HTTP 407/],
    ['is down', async () => `http://me:hunter2@127.0.0.2:${(await closedPort()).port}`, /ECONNREFUSED/],
    ['is not a URL', async () => 'http://me:hunter2/@127.0.0.2', /Percent-encode/],
  ])('blames a proxy that %s, and keeps its password out of the log', async (_title, proxyUrl, detail) => {
    const plane = await startControlPlane();
    const agent = startAgent(plane.url, { HTTPS_PROXY: await proxyUrl() });

    expect(await failureOf(agent)).toEqual({ failure: 'proxy', detail: expect.stringMatching(detail) });
    expect(JSON.stringify(agent.lines)).not.toContain('hunter2');
    expect(plane.received).toEqual([]);
  });
});

describe('the process', () => {
  it("sends the cluster's API key once its Secret has one", async () => {
    const plane = await startControlPlane();
    const agent = startAgent(plane.url, { KEELSON_INTERVAL_SECONDS: '0.05' });
    await plane.heartbeat();
    expect(plane.received[0]?.request.headers).not.toHaveProperty('x-api-key');

    writeFileSync(join(agent.directory, 'credential', 'api-key'), 'quota');

    await eventually(() => plane.received.at(-1)?.request.headers['x-api-key'] === 'quota');
  });

  it('follows both tokens as they rotate', async () => {
    const [plane, kubernetes] = [await startControlPlane(), await startKubernetes()];
    const agent = startAgent(plane.url, { ...kubernetes.env, KEELSON_INTERVAL_SECONDS: '0.05' });
    await plane.heartbeat();

    for (const folder of ['credential', 'account']) {
      writeFileSync(join(agent.directory, 'next'), `new-${folder}`);
      renameSync(join(agent.directory, 'next'), join(agent.directory, folder, 'token'));
    }

    await eventually(() => plane.received.at(-1)?.request.headers.authorization === 'Bearer new-credential');
    await eventually(() => kubernetes.requests.at(-1)?.headers.authorization === 'Bearer new-account');
    expect(agent.lines.map(({ event }) => event)).toEqual(['started', 'delivered']);
  });

  it('exits on SIGTERM without waiting for a delivery', async () => {
    const { endpoint, dialled } = await silentPort();
    const agent = startAgent(`https://${endpoint.address}:${endpoint.port}/`);
    await dialled;
    agent.terminate();
    expect(await agent.exited).toEqual([0, null]);
    expect(agent.lines.map(({ event }) => event)).toEqual(['started']);
  });

  it('names the settings that are wrong, and takes no URL without TLS', async () => {
    const agent = startAgent('http://127.0.0.1:9/', { KEELSON_RUNTIME_ID: '' });
    expect(await agent.exited).toEqual([1, null]);
    expect(agent.lines[0]?.detail).toContain('KEELSON_HEARTBEAT_URL, KEELSON_RUNTIME_ID.');
  });
});
