// A kubeconfig with no key in it, and the command that kubectl runs for a short-lived one.

import { existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { currentHome } from '../../infra/embedded/home.ts';
import { attempt } from '../../shared/base/attempt.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { yaml } from '../../shared/base/yaml.ts';
import type { Kubeconfig, KubeconfigRequest } from '../../shared/contract/kubeconfig.ts';
import { EXEC_API_VERSION } from '../../shared/kube/kubeconfig.ts';
import { connect, connectionSettings } from '../connect.ts';
import { printJson } from '../terminal/output.ts';
import { writePrivately } from '../terminal/private-file.ts';
import { issueBound, type Narrowing, wishOf } from './issue.ts';

const LIFETIME_SECONDS = 15 * 60;
/** So that no request begins with a certificate that is about to expire. */
const MARGIN_MS = 30_000;

const pem = z.base64().transform((text) => Buffer.from(text, 'base64').toString());
const configSchema = z.looseObject({
  users: z.tuple([
    z.object({
      name: z.string(),
      user: z.object({ 'client-certificate-data': pem, 'client-key-data': pem }),
    }),
  ]),
});
const statusSchema = z.object({
  clientCertificateData: z.string(),
  clientKeyData: z.string(),
  expirationTimestamp: z.iso.datetime(),
});
type Status = z.infer<typeof statusSchema>;

export function renewalOf(options: Narrowing): KubeconfigRequest {
  const { ttlSeconds = LIFETIME_SECONDS, ...wish } = wishOf(options);
  if (ttlSeconds > LIFETIME_SECONDS)
    throw new Error(`--ttl ${options.ttl}: a certificate that renews itself lasts at most 15m.`);
  return { ...wish, ttlSeconds, mayShorten: true };
}

/** The name lasts across upgrades and works on a colleague's machine, but a clone has put nothing on the PATH. */
function ownCommand(): string[] {
  const script = realpathSync(fileURLToPath(new URL('keelson.js', import.meta.url)));
  const found = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'keelson'))
    .find(existsSync);
  return found && realpathSync(found) === script ? ['keelson'] : [process.execPath, script];
}

/** kubectl passes its own environment on, in which another home may be selected by then. No secret is among these. */
function homeVariables(): { name: string; value: string }[] {
  const {
    KEELSON_URL: url,
    KEELSON_TOKEN: token,
    KEELSON_TOKEN_FILE: file,
    AWS_PROFILE: profile,
  } = process.env;
  const variables = {
    KEELSON_URL: url ?? '',
    ...(!url && { KEELSON_HOME: currentHome().directory }),
    ...(!token && { KEELSON_TOKEN: '', KEELSON_TOKEN_FILE: file ? resolve(file) : '' }),
    ...(url && !token && !file && profile && { AWS_PROFILE: profile }),
  };
  return Object.entries(variables).map(([name, value]) => ({ name, value }));
}

/** It repeats only what was asked for, so that the rest follows the grants as they change. */
export function withExecLogin(
  issued: Kubeconfig,
  name: string,
  { role, namespace = [], ttl }: Narrowing,
): Kubeconfig {
  const [command, ...args] = [
    ...[...ownCommand(), 'credential', name],
    ...(role ? ['--role', role] : []),
    ...namespace.flatMap((each) => ['--namespace', each]),
    ...(ttl ? ['--ttl', ttl] : []),
  ];
  const exec = {
    ...{ apiVersion: EXEC_API_VERSION, command, args, env: homeVariables() },
    ...{ interactiveMode: 'Never', provideClusterInfo: true },
    installHint: `Install Keelson, and run 'keelson kubeconfig ${name} --exec' again.`,
  };
  const [entry] = configSchema.parse(issued.config).users;
  const config = { ...issued.config, users: [{ name: entry.name, user: { exec } }] };
  return { ...issued, config, kubeconfig: yaml(config) };
}

/** kubectl's account of the cluster has its CA, so a cluster that was built again does not get the old one's. */
function cachePath(name: string, request: KubeconfigRequest): string {
  const key = sha256(JSON.stringify([name, request, connectionSettings(), process.env.KUBERNETES_EXEC_INFO]));
  return join(
    process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
    'keelson',
    'credentials',
    `${key}.json`,
  );
}

async function renew(name: string, request: KubeconfigRequest, path: string): Promise<Status> {
  const { config, expiresAt } = await issueBound(await connect(), name, request);
  const [{ user }] = configSchema.parse(config).users;
  const status = {
    clientCertificateData: user['client-certificate-data'],
    clientKeyData: user['client-key-data'],
    expirationTimestamp: new Date(Date.parse(expiresAt) - MARGIN_MS).toISOString(),
  };
  // A read-only home folder, or another kubectl that is writing the same file, only costs a request.
  attempt(() => mkdirSync(dirname(path), { recursive: true, mode: 0o700 }));
  await writePrivately(path, JSON.stringify(status)).catch(() => {});
  return status;
}

export async function credential(name: string, options: Narrowing): Promise<void> {
  const request = renewalOf(options);
  const path = cachePath(name, request);
  const cached = attempt(() => statusSchema.parse(JSON.parse(readFileSync(path, 'utf8'))));
  const isFresh = cached && Date.parse(cached.expirationTimestamp) > Date.now();
  printJson({
    apiVersion: EXEC_API_VERSION,
    kind: 'ExecCredential',
    status: isFresh ? cached : await renew(name, request, path),
  });
}
