import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, connect, createServer as createRelay, type Server as Relay } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { withFileLock } from '../../../infra/lab/lock.ts';

const PINNED = ['moto=5.1.22', 'cfn-lint=1.47.1'];
// What moto's server and interpreter import, but its package does not require.
const EXTRAS = ['flask', 'flask-cors', 'antlr-python-runtime', 'jsonpath-ng', 'docker-py'];

const CACHE = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const TOOLS = join(CACHE, 'keelson', 'tools');
const PREFIX = join(TOOLS, PINNED.join('-').replaceAll('=', '-'));
const PYTHON = join(PREFIX, 'bin', 'python');
const LAUNCHER = fileURLToPath(new URL('moto-server.py', import.meta.url));

export const MOTO_ACCOUNT = '123456789012';
export const MOTO_REGION = 'us-east-1';

const OFFLINE = {
  PATH: process.env.PATH,
  AWS_ACCESS_KEY_ID: 'testing',
  AWS_SECRET_ACCESS_KEY: 'testing',
  AWS_DEFAULT_REGION: MOTO_REGION,
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
};

export interface MotoOptions {
  /** Answers every Lambda Invoke. `resource` is the function as its caller named it: an ARN from a Task. */
  invoke: (resource: string, payload: unknown) => Promise<unknown>;
  /** Runs moto under this command, as in another network namespace. It must pass standard input on. */
  commandPrefix?: string[];
}

export interface Moto {
  /** Reaches moto from this process, wherever moto runs. */
  endpoint: string;
  /** Reaches moto from its own network namespace. */
  innerEndpoint: string;
  /** For the constructor of any AWS SDK client. */
  clientConfig: {
    endpoint: string;
    region: string;
    credentials: { accessKeyId: string; secretAccessKey: string };
  };
  stop(): Promise<void>;
}

/** Why tests that need moto must be skipped, if they must. In CI nothing is skipped: this throws. */
export function motoSkipReason(): string | undefined {
  if (spawnSync('micromamba', ['--version']).status === 0) return undefined;
  const reason = 'micromamba, which installs moto, is not on the PATH';
  if (process.env.CI) throw new Error(reason);
  return reason;
}

async function install(prefix: string, packages: string[]): Promise<void> {
  const marker = join(prefix, '.installed');
  await mkdir(TOOLS, { recursive: true });
  await withFileLock(join(TOOLS, 'lock'), async () => {
    if (existsSync(marker)) return;
    // An interrupted install leaves a directory that micromamba refuses.
    await rm(prefix, { recursive: true, force: true });
    const options = [
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      '--override-channels',
      '--channel',
      'conda-forge',
    ];
    await promisify(execFile)('micromamba', ['create', ...options, ...packages]);
    await writeFile(marker, '');
  });
}

/** Installs moto and cfn-lint unless they are cached. That takes about a minute and 1 GB. */
export function installMoto(): Promise<void> {
  return install(PREFIX, [...PINNED, ...EXTRAS]);
}

/** Installs one package, as in `nodejs=24`, unless it is cached, and returns its prefix. */
export async function installFromConda(pinned: string): Promise<string> {
  const prefix = join(TOOLS, pinned.replace('=', '-'));
  await install(prefix, [pinned]);
  return prefix;
}

/** Installs the Node of a Lambda runtime such as `nodejs24.x`, unless it is cached, and returns its path. */
export async function installNode(runtime: string): Promise<string> {
  const major = /\d+/.exec(runtime)?.[0];
  return join(await installFromConda(`nodejs=${major}`), 'bin', 'node');
}

/** Runs cfn-lint with these arguments. Its own entry script is broken in this version. */
export async function cfnLint(args: string[]): Promise<{ ok: boolean; output: string }> {
  await installMoto();
  const script = 'from cfnlint.runner import main; main()';
  return new Promise((resolve) => {
    execFile(PYTHON, ['-c', script, ...args], { env: OFFLINE }, (error, stdout, stderr) =>
      resolve({ ok: !error, output: stdout + stderr }),
    );
  });
}

/** Serves Lambda's Invoke API from a function. */
function createGateway(invoke: MotoOptions['invoke']): Server {
  return createServer(async (request, response) => {
    response.setHeader('x-amz-executed-version', '$LATEST');
    try {
      const resource = decodeURIComponent(request.url?.split('/')[3] ?? '');
      const result = await invoke(resource, JSON.parse((await text(request)) || '{}'));
      response.end(JSON.stringify(result ?? null));
    } catch (thrown) {
      const { name, message } = thrown instanceof Error ? thrown : new Error(String(thrown));
      response.setHeader('x-amz-function-error', 'Unhandled');
      response.end(JSON.stringify({ errorType: name, errorMessage: message, trace: [] }));
    }
  });
}

function relayTo(socketPath: string): Relay {
  // A connection that breaks is for its client to report.
  return createRelay((client) => pipeline(client, connect(socketPath), client, () => {}));
}

/** Starts moto on free loopback ports, installing it first if need be. */
export async function startMoto({ invoke, commandPrefix = [] }: MotoOptions): Promise<Moto> {
  await installMoto();
  const directory = await mkdtemp(join(tmpdir(), 'moto-'));
  const gateway = createGateway(invoke).listen(join(directory, 'lambda.sock'));
  const relay = relayTo(join(directory, 'api.sock')).listen(0, '127.0.0.1');
  await Promise.all([once(gateway, 'listening'), once(relay, 'listening')]);

  // The environment is set after the prefix, which may need this process's own.
  const variables = Object.entries(OFFLINE).map(([name, value]) => `${name}=${value}`);
  const [command = '', ...args] = [...commandPrefix, 'env', '-i', ...variables, PYTHON, LAUNCHER, directory];
  const child = spawn(command, args);
  let log = '';
  child.stderr.on('data', (chunk: Buffer) => {
    log = (log + chunk).slice(-4000);
  });
  child.on('error', (error) => {
    log += error.message;
  });
  const closed = new Promise((resolve) => child.on('close', resolve));

  const stop = async (): Promise<void> => {
    // The end of its input stops moto even behind a prefix that passes no signal on.
    child.stdin.destroy();
    child.kill();
    await closed;
    relay.close();
    gateway.close();
    gateway.closeAllConnections();
    await rm(directory, { recursive: true, force: true });
  };

  for await (const line of createInterface(child.stdout)) {
    const port = /^listening (\d+)$/.exec(line)?.[1];
    if (!port) continue;
    child.stdout.resume();
    const endpoint = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    const credentials = { accessKeyId: 'testing', secretAccessKey: 'testing' };
    const clientConfig = { endpoint, region: MOTO_REGION, credentials };
    return { endpoint, innerEndpoint: `http://127.0.0.1:${port}`, clientConfig, stop };
  }
  await stop();
  throw new Error(`moto did not start:\n${log}`);
}
