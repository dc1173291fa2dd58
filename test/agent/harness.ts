// Runs the built agent as a process, against servers on loopback.

import program from 'keelson:agent';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo, Server, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { type Heartbeat, heartbeatSchema } from '../../shared/contract/heartbeat.ts';
import { createAuthority, DAY_MS, issueCertificate, type KeyPair } from '../../shared/pki/certificates.ts';

export const TOKEN = 'agent-token-0123456789';
export const AUTHORITY = await createAuthority('test');
export const PINNED = await createAuthority('pinned');

export function serverCertificate(host: string, issuer = AUTHORITY): Promise<KeyPair> {
  return issueCertificate(issuer, { commonName: 'server', usages: ['server'], hosts: [host] }, DAY_MS);
}

export function eventually<Value>(check: () => Value | undefined): Promise<Value> {
  return vi.waitUntil(check, { timeout: 90_000, interval: 20 }) as Promise<Value>;
}

export async function listen(server: Server, port = 0, address = '127.0.0.1'): Promise<number> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(port, address), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

export interface Reply {
  status: number;
  body?: unknown;
}

export interface ControlPlane {
  url: string;
  received: { request: IncomingMessage; body: string }[];
  reply: Reply;
  heartbeat(index?: number): Promise<Heartbeat>;
}

export async function startControlPlane(
  pair = PINNED,
  port = 0,
  address = '127.0.0.1',
): Promise<ControlPlane> {
  const server = createServer({ cert: pair.certificate, key: pair.key }, async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    plane.received.push({ request, body });
    response.writeHead(plane.reply.status).end(JSON.stringify(plane.reply.body));
  });
  const plane: ControlPlane = {
    url: `https://${address}:${await listen(server, port, address)}/v1/clusters/edge/heartbeat`,
    received: [],
    reply: { status: 204 },
    heartbeat: async (index = 0) =>
      heartbeatSchema.parse(JSON.parse((await eventually(() => plane.received[index])).body)),
  };
  return plane;
}

export interface FakeKubernetes {
  env: NodeJS.ProcessEnv;
  requests: IncomingMessage[];
}

/** Serves each array in pages, each other value as a reply, and 404 for the rest. */
export async function startKubernetes(
  served: Record<string, object[] | Reply> = {},
): Promise<FakeKubernetes> {
  const paths: typeof served = {
    '/version': { status: 200, body: { gitVersion: 'v1.34.3' } },
    '/api/v1/nodes': [],
    '/apis/apps/v1/deployments': [],
    '/apis/apps/v1/statefulsets': [],
    '/apis/apps/v1/daemonsets': [],
    ...served,
  };
  function replyTo({ pathname, searchParams }: URL): Reply {
    const found = paths[pathname] ?? { status: 404 };
    if (!Array.isArray(found)) return found;
    const start = Number(searchParams.get('continue'));
    const end = start + Number(searchParams.get('limit') ?? found.length);
    const metadata = end < found.length ? { continue: `${end}` } : {};
    return { status: 200, body: { metadata, items: found.slice(start, end) } };
  }
  const requests: IncomingMessage[] = [];
  const { certificate, key } = await serverCertificate('127.0.0.1');
  const server = createServer({ cert: certificate, key }, (request, response) => {
    requests.push(request);
    const { status, body } = replyTo(new URL(request.url ?? '', 'https://127.0.0.1'));
    response.writeHead(status).end(JSON.stringify(body));
  });
  const port = await listen(server);
  return { requests, env: { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: `${port}` } };
}

export interface RunningAgent {
  directory: string;
  lines: Record<string, unknown>[];
  /** The first line with this event. */
  logged(event: string): Promise<Record<string, unknown>>;
  exited: Promise<unknown[]>;
  terminate(): void;
}

/** `AUTHORITY` stands in for the public authorities. A `pin` of null leaves out ca.crt. */
export function startAgent(
  url: string,
  env: NodeJS.ProcessEnv = {},
  pin: KeyPair | null = PINNED,
): RunningAgent {
  const directory = mkdtempSync(join(tmpdir(), 'keelson-agent-'));
  for (const folder of ['credential', 'account']) mkdirSync(join(directory, folder));
  const files = {
    'agent.mjs': program,
    'credential/token': `${TOKEN}\n`,
    ...(pin && { 'credential/ca.crt': pin.certificate }),
    'account/token': 'account-token',
    'account/ca.crt': AUTHORITY.certificate,
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);

  const child = spawn(process.execPath, [join(directory, 'agent.mjs')], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      KEELSON_HEARTBEAT_URL: url,
      KEELSON_RUNTIME_ID: 'runtime-1',
      KEELSON_INSTALLATION: 'installation-1',
      KEELSON_INTERVAL_SECONDS: '600',
      KEELSON_HEALTH_PORT: '0',
      KEELSON_CREDENTIAL_DIRECTORY: join(directory, 'credential'),
      KEELSON_SERVICE_ACCOUNT_DIRECTORY: join(directory, 'account'),
      NODE_EXTRA_CA_CERTS: join(directory, 'account/ca.crt'),
      ...env,
    },
  });
  const lines: RunningAgent['lines'] = [];
  createInterface(child.stdout).on('line', (line) => lines.push(JSON.parse(line)));
  const exited = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
    rmSync(directory, { recursive: true });
  });
  return {
    directory,
    lines,
    logged: (event) => eventually(() => lines.find((line) => line.event === event)),
    exited,
    terminate: () => child.kill('SIGTERM'),
  };
}
