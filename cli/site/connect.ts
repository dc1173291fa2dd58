import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import {
  commandOn,
  mainPidOf,
  requireManager,
  serviceNamed,
  startService,
  unitText,
} from '../../infra/service.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { print, tell, tellError } from '../terminal/output.ts';
import { readInput } from '../terminal/read-input.ts';
import { parseRule } from './allowance.ts';
import { carry } from './carry.ts';
import { type Connector, ShutOut, stayConnected, visit } from './connector.ts';
import { Credential, defaultCredentialPath } from './credential.ts';
import { checkSiteName } from './sites.ts';

interface ConnectOptions {
  url: string;
  allow: string[];
  tokenFile?: string;
  credentialFile?: string;
  install?: boolean;
}

/** The service is not started again after it. */
const EXIT_SHUT_OUT = 3;
const PROXY_VARIABLES = ['https_proxy', 'HTTPS_PROXY', 'no_proxy', 'NO_PROXY'];

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text.replace(/^wss:/i, 'https:')) : undefined;
  if (url?.protocol === 'https:' && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new Error(
    "--url: give the URL that 'keelson site add' printed, or https://HOST:PORT of an embedded home's listener.",
  );
}

async function install(site: string, connector: Connector, { allow }: ConnectOptions): Promise<void> {
  const { url, credential } = connector;
  const service = serviceNamed(`keelson-site-${site}.service`);
  await requireManager(service, 'keelson site connect');
  const { line, over } = await visit(connector).catch((error: unknown) => {
    throw error instanceof ShutOut
      ? error
      : new Error(`Cannot connect to ${url.origin} (${messageOf(error)}). Nothing was installed.`);
  });
  line.close();
  await over;
  const proxy = PROXY_VARIABLES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  await credential.change({ proxy: Object.fromEntries(proxy) });

  const authorities = process.env.NODE_EXTRA_CA_CERTS;
  const unit = unitText(service, {
    description: `Keelson's connector for the site ${site}`,
    command: [
      ...[process.execPath, fileURLToPath(new URL('keelson.js', import.meta.url)), 'site', 'connect', site],
      ...['--url', url.href, '--credential-file', credential.path],
      ...allow.flatMap((rule) => ['--allow', rule]),
    ],
    variables: authorities ? { NODE_EXTRA_CA_CERTS: resolve(authorities) } : {},
    settings: [`RestartPreventExitStatus=${EXIT_SHUT_OUT}`],
  });
  await startService(service, unit);
  await sleep(2000);
  const journal = commandOn(service, 'journalctl', '-u');
  if ((await mainPidOf(service)) === 0)
    throw new Error(`${service.name} is installed, but has ended. '${journal}' says why.`);
  print(`${service.path} connects ${site}, and starts at boot.`);
  print(`Its log:   ${journal}\nTo end it: ${commandOn(service, 'systemctl', 'disable --now')}`);
}

export async function connectSite(site: string, options: ConnectOptions): Promise<void> {
  const { tokenFile, credentialFile = defaultCredentialPath(checkSiteName(site)) } = options;
  const [url, rules] = [parseUrl(options.url), options.allow.map(parseRule)];
  const joinToken =
    tokenFile === undefined ? process.env.KEELSON_SITE_TOKEN || undefined : readInput(tokenFile);
  const credential = await Credential.open(resolve(credentialFile), site, joinToken?.trim());
  if (!PROXY_VARIABLES.some((name) => name in process.env))
    Object.assign(process.env, credential.stored.proxy);
  const connector: Connector = { url, credential, accept: (stream) => carry(stream, rules, tell), log: tell };
  try {
    await (options.install ? install(site, connector, options) : stayConnected(connector));
  } catch (error) {
    if (!(error instanceof ShutOut)) throw error;
    tellError(error.message);
    // An older line may still be open.
    process.exit(EXIT_SHUT_OUT);
  }
}
