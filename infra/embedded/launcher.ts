import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, renameSync, symlinkSync } from 'node:fs';
import { request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { resolve as resolvePath } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { ApiRequest, Transport } from '../../shared/contract/client.ts';
import { readBuildInfo } from './build-info.ts';
import {
  currentNetwork,
  type EngineInfo,
  EXIT_HOME_TAKEN,
  engineInfoSchema,
  type Home,
  REFUSAL_DESCRIPTOR,
} from './home.ts';
import { explained } from './storage/faults.ts';

const START_TIMEOUT_MS = 60_000;

function send(home: Home, { body, ...options }: ApiRequest, signal?: AbortSignal): ReturnType<Transport> {
  return new Promise((resolve, reject) => {
    request({ ...options, socketPath: home.apiSocket, agent: false, signal }, (response) => {
      text(response).then(
        (content) => resolve({ status: response.statusCode ?? 500, body: content }),
        reject,
      );
    })
      .on('error', reject)
      .end(body);
  });
}

/** Settles when the socket's listener lets go of the connection, and at once if it has none. */
function hangUpOf(socketPath: string): Promise<void> {
  return new Promise((resolve) => {
    connect(socketPath)
      .on('error', () => {})
      .on('close', () => resolve())
      .resume();
  });
}

export function runningEngine(home: Home, signal?: AbortSignal): Promise<EngineInfo | undefined> {
  return send(home, { method: 'GET', path: '/engine', headers: {} }, signal)
    .then(({ body }) => engineInfoSchema.parse(JSON.parse(body)))
    .catch(() => undefined);
}

/** If `keelson serve` is taking the home over, this waits until it has. */
async function settledEngine(home: Home): Promise<EngineInfo | undefined> {
  await hangUpOf(home.successorSocket);
  return runningEngine(home);
}

function isRepeatable({ method, path, headers }: ApiRequest, failure: unknown): boolean {
  const wasNeverSent = (failure as NodeJS.ErrnoException).syscall === 'connect';
  return wasNeverSent || method === 'GET' || 'idempotency-key' in headers || path.startsWith('/engine/');
}

/** A request that loses its engine goes on to `keelson serve`, which resumes all that the lost one was running. */
export function socketTransport(home: Home): Transport {
  return (apiRequest) =>
    send(home, apiRequest)
      .catch(async (failure: unknown) => {
        if (!isRepeatable(apiRequest, failure) || !(await settledEngine(home))?.permanent) throw failure;
        return send(home, apiRequest);
      })
      .catch((cause: unknown) => {
        const advice = "Run the command again: 'keelson up' resumes where it was.";
        throw new Error(`Keelson's engine stopped (see ${home.log}). ${advice}`, { cause });
      });
}

/** Returns when its process ends. False if it refuses, because it has work or was started by `keelson serve`. */
export async function dismissEngine(
  home: Home,
  { pid }: EngineInfo,
  { force = false } = {},
): Promise<boolean> {
  const lifeline = connect(home.apiSocket).on('error', () => {});
  const ended = new Promise((resolve) => lifeline.on('close', resolve).resume());
  const path = `/engine/stop?pid=${pid}${force ? '&force=yes' : ''}`;
  const answer = await send(home, { method: 'POST', path, headers: {} }).catch(() => undefined);
  if (answer?.status === 409) lifeline.destroy();
  await ended;
  return answer?.status !== 409;
}

export async function stopEngine(home: Home, options?: { force?: boolean }): Promise<boolean> {
  const running = await runningEngine(home);
  return !running || dismissEngine(home, running, options);
}

function openLog(home: Home): number {
  try {
    mkdirSync(home.directory, { recursive: true, mode: 0o700 });
    return openSync(home.log, 'a', 0o600);
  } catch (error) {
    throw explained(error, home.directory);
  }
}

/** A network namespace other than the command's own. */
export interface Network {
  id: string;
  enter(argv: string[]): { file: string; args: readonly string[] };
}

function spawnEngine(home: Home, network?: Network): { child: ChildProcess; refusal(): Promise<string> } {
  const log = openLog(home);
  const program = fileURLToPath(new URL('engine.js', import.meta.url));
  const { file, args } = network?.enter([process.execPath, program]) ?? {
    file: process.execPath,
    args: [program],
  };
  const child = spawn(file, args, {
    cwd: home.directory,
    detached: true,
    stdio: ['ignore', log, log, 'pipe'],
    // It outlives the command, so it inherits none of the command's secrets or AWS settings.
    env: {
      KEELSON_HOME: home.directory,
      AWS_EC2_METADATA_DISABLED: 'true',
      ...(network && { PATH: process.env.PATH }),
    },
  });
  closeSync(log);
  child.unref();
  const pipe = (child.stdio[REFUSAL_DESCRIPTOR] as Socket).unref();
  const said = text(pipe).catch(() => '');
  const refusal = (): Promise<string> => {
    if (!pipe.destroyed) pipe.ref();
    return said;
  };
  return { child, refusal };
}

async function startEngine(home: Home, network?: Network): Promise<EngineInfo> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  let engine = spawnEngine(home, network);
  while (Date.now() < deadline) {
    await sleep(10);
    const info = await settledEngine(home);
    if (info) return info;
    // The holder may have been on its way out.
    if (engine.child.exitCode === EXIT_HOME_TAKEN) engine = spawnEngine(home, network);
    const { exitCode, signalCode } = engine.child;
    if (exitCode === null && signalCode === null) continue;
    const ending = `It ended with ${signalCode ?? `exit code ${exitCode}`}.`;
    throw new Error(
      (await engine.refusal()) || `Keelson's engine did not start (see ${home.log}). ${ending}`,
    );
  }
  throw new Error(`Keelson's engine did not start within a minute (see ${home.log}).`);
}

/** The engine outlives the command and its environment, and no request may name a path. */
export function lendSshAgent(home: Home): void {
  const socket = process.env.SSH_AUTH_SOCK;
  if (!socket) return;
  const link = `${home.sshAgent}.${randomUUID()}`;
  symlinkSync(resolvePath(socket), link);
  renameSync(link, home.sshAgent);
}

export interface Intent {
  /** The command makes the home connect to hosts. */
  dials?: boolean;
  /** The cluster whose unfinished executions should go on. Reading and planning never set off a change. */
  resumes?: string;
  /** From where the engine is to dial, if not from where the command is. */
  network?: Network;
}

export interface Attachment {
  /** The interrupted executions that this command has set going again. */
  resumed: number;
  /** Those that still wait. */
  dormant: number;
}

/** Connects to the home's engine, starting one if needed. */
export async function attachEngine(
  home: Home,
  { resumes, dials = resumes !== undefined, network }: Intent,
): Promise<Attachment> {
  let info = (await settledEngine(home)) ?? (await startEngine(home, network));
  const isElsewhere = dials && info.network !== (network?.id ?? currentNetwork());
  if (isElsewhere || info.build !== readBuildInfo().id) {
    if (await stopEngine(home)) {
      info = await startEngine(home, network);
    } else if (isElsewhere) {
      throw new Error(
        `The engine of ${home.directory} (process ${info.pid}) is busy in another network namespace.`,
      );
    }
  }
  if (dials) lendSshAgent(home);
  // An engine does not idle out while a connection is open. Requests report its death in their own words.
  connect(home.apiSocket)
    .on('error', () => {})
    .unref();
  if (!resumes) return { resumed: 0, dormant: info.dormant };
  const path = `/engine/resume/${encodeURIComponent(resumes)}`;
  const { body } = await socketTransport(home)({ method: 'POST', path, headers: {} });
  const { dormant } = engineInfoSchema.parse(JSON.parse(body));
  return { resumed: info.dormant - dormant, dormant };
}
