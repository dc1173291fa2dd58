import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { resolve as resolvePath } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Transport } from '../../shared/contract/client.ts';
import { readBuildInfo } from './build-info.ts';
import { currentNetwork, type EngineInfo, EXIT_HOME_TAKEN, engineInfoSchema, type Home } from './home.ts';

const START_TIMEOUT_MS = 60_000;
const MAX_LOG_BYTES = 20 * 1024 * 1024;

export function socketTransport(home: Home): Transport {
  return ({ method, path, headers, body }) =>
    new Promise<{ status: number; body: string }>((resolve, reject) => {
      request({ socketPath: home.apiSocket, agent: false, method, path, headers }, (response) => {
        text(response).then(
          (content) => resolve({ status: response.statusCode ?? 500, body: content }),
          reject,
        );
      })
        .on('error', reject)
        .end(body);
    }).catch((cause: unknown) => {
      const advice = "Run the command again: 'keelson up' resumes where it was.";
      throw new Error(`Keelson's engine stopped (see ${home.log}). ${advice}`, { cause });
    });
}

async function control(
  home: Home,
  method: string,
  path: string,
): Promise<{ status: number; info: EngineInfo }> {
  const { status, body } = await socketTransport(home)({ method, path, headers: {} });
  return { status, info: engineInfoSchema.parse(JSON.parse(body)) };
}

export function runningEngine(home: Home): Promise<EngineInfo | undefined> {
  return control(home, 'GET', '/engine').then(
    ({ info }) => info,
    () => undefined,
  );
}

/** False if it refuses, because it has work or was started by `keelson serve`. */
export async function stopEngine(home: Home, { force = false } = {}): Promise<boolean> {
  const running = await runningEngine(home);
  if (!running) return true;
  const answer = await control(home, 'POST', `/engine/stop${force ? '?force=yes' : ''}`).catch(
    () => undefined,
  );
  if (answer?.status === 409) return false;
  while ((await runningEngine(home))?.pid === running.pid) await sleep(20);
  return true;
}

function spawnEngine(home: Home): ChildProcess {
  mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  if (existsSync(home.log) && statSync(home.log).size > MAX_LOG_BYTES) renameSync(home.log, `${home.log}.1`);
  const log = openSync(home.log, 'a', 0o600);
  const child = spawn(process.execPath, [fileURLToPath(new URL('engine.js', import.meta.url))], {
    cwd: home.directory,
    detached: true,
    stdio: ['ignore', log, log],
    // It outlives the command, so it inherits none of the command's secrets or AWS settings.
    env: { KEELSON_HOME: home.directory, AWS_EC2_METADATA_DISABLED: 'true' },
  });
  closeSync(log);
  child.unref();
  return child;
}

async function startEngine(home: Home): Promise<EngineInfo> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  let child = spawnEngine(home);
  while (Date.now() < deadline) {
    await sleep(10);
    const info = await runningEngine(home);
    if (info) return info;
    // The holder may have been on its way out.
    if (child.exitCode === EXIT_HOME_TAKEN) child = spawnEngine(home);
    if (child.exitCode !== null || child.signalCode !== null) break;
  }
  const lastWords = readFileSync(home.log, 'utf8').trim().split('\n').at(-1);
  throw new Error(`Keelson's engine did not start (see ${home.log}): ${lastWords}`);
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
}

/** Connects to the home's engine, starting one if needed. */
export async function attachEngine(
  home: Home,
  { resumes, dials = resumes !== undefined }: Intent,
): Promise<EngineInfo> {
  let info = (await runningEngine(home)) ?? (await startEngine(home));
  const isElsewhere = dials && info.network !== currentNetwork();
  if (isElsewhere || info.build !== readBuildInfo().id) {
    if (await stopEngine(home)) {
      info = await startEngine(home);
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
  return resumes ? (await control(home, 'POST', `/engine/resume/${encodeURIComponent(resumes)}`)).info : info;
}
