// `keelson serve` as a systemd service: the system's for root, and the user's own for anyone else.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { sha256 } from '../../shared/base/digest.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { pollUntilClear } from '../../shared/base/poll.ts';
import { execWord } from '../../shared/host/systemd.ts';
import { writeDurably } from './files.ts';
import type { Home } from './home.ts';
import { runningEngine } from './launcher.ts';

const START_TIMEOUT_MS = 90_000;

export interface Service {
  name: string;
  path: string;
  /** What tells systemctl and journalctl whose service it is. */
  scope: [] | ['--user'];
}

function headerOf(home: Home): string {
  return `# Written by 'keelson serve --install' for the home ${JSON.stringify(home.directory)}.\n`;
}

/** keelson.service, unless another home or another author has that name. */
export function serviceOf(home: Home): Service {
  const isSystem = process.getuid?.() === 0;
  const folder = isSystem
    ? '/etc/systemd/system'
    : join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user');
  const named = (name: string): Service => {
    return { name, path: join(folder, name), scope: isSystem ? [] : ['--user'] };
  };
  const usual = named('keelson.service');
  const own = named(`keelson-home-${sha256(home.directory).slice(0, 8)}.service`);
  const isTaken = existsSync(usual.path) && !readFileSync(usual.path, 'utf8').startsWith(headerOf(home));
  return isTaken || existsSync(own.path) ? own : usual;
}

/** Anyone may read a unit, so neither `variables` nor `command` may hold a secret. */
export function renderUnit(
  home: Home,
  { scope }: Pick<Service, 'scope'>,
  command: string[],
  variables: Record<string, string> = {},
): string {
  const isSystem = scope.length === 0;
  const settings = Object.entries({ KEELSON_HOME: home.directory, ...variables }).map((pair) =>
    pair.join('='),
  );
  return [
    `${headerOf(home)}[Unit]`,
    "Description=Keelson's embedded home",
    // A user's manager has neither target.
    ...(isSystem ? ['Wants=network-online.target', 'After=network-online.target remote-fs.target'] : []),
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    // Through env, because systemd takes few characters in a program's path, and quotes Environment= another way.
    `ExecStart=${['/usr/bin/env', ...settings, ...command].map(execWord).join(' ')}`,
    'SyslogIdentifier=keelson',
    'Restart=always',
    'RestartSec=5',
    'NoNewPrivileges=yes',
    '',
    '[Install]',
    `WantedBy=${isSystem ? 'multi-user' : 'default'}.target`,
    '',
  ].join('\n');
}

async function run(file: string, args: string[], remedy = ''): Promise<string> {
  try {
    return (await promisify(execFile)(file, args)).stdout.trim();
  } catch (cause) {
    throw new Error(`${messageOf(cause).trim()}\n${remedy}`.trim(), { cause });
  }
}

function systemctl({ scope }: Service, ...args: string[]): Promise<string> {
  const remedy = scope.length > 0 ? 'Run this from a login of your own, not through su or sudo.' : '';
  return run('systemctl', [...scope, ...args], remedy);
}

async function mainPidOf(service: Service): Promise<number> {
  return Number(await systemctl(service, 'show', '--value', '--property', 'MainPID', service.name));
}

/** Throws for whatever would keep the service from running, or have it serve the wrong home. */
export async function checkInstallable(home: Home, service: Service): Promise<void> {
  const owner = statSync(home.directory, { throwIfNoEntry: false })?.uid;
  if (owner !== undefined && owner !== process.getuid?.())
    throw new Error(`${home.directory} belongs to another user. Run this as that user, without sudo.`);
  if (owner === undefined && process.env.SUDO_USER && !process.env.KEELSON_HOME) {
    throw new Error(
      `Under sudo, this would serve a new and empty home, ${home.directory}. Run it without sudo, or set KEELSON_HOME.`,
    );
  }
  if (!existsSync('/run/systemd/system'))
    throw new Error("This machine does not run systemd. Have its own service manager run 'keelson serve'.");
  if (service.scope.length > 0) {
    // Or systemd would stop the service at logout, and not start it at boot.
    const { username } = userInfo();
    if (!existsSync(join('/var/lib/systemd/linger', username))) {
      const remedy = `Run 'sudo loginctl enable-linger ${username}', log in again, and repeat this command.`;
      await run('loginctl', ['enable-linger', username], remedy);
    }
  }
  const pid = await mainPidOf(service);
  const holder = await runningEngine(home);
  if (holder?.permanent && holder.pid !== pid)
    throw new Error(
      `'keelson serve' already serves ${home.directory}, as process ${holder.pid}. Stop it first.`,
    );
}

/** Returns once the service is the one that answers for the home. */
export async function installService(home: Home, service: Service, unit: string): Promise<void> {
  await writeDurably(service.path, Buffer.from(unit), 0o644);
  await systemctl(service, 'daemon-reload');
  await systemctl(service, 'enable', service.name);
  await systemctl(service, 'restart', service.name);
  let isServing = false;
  await pollUntilClear(START_TIMEOUT_MS, async () => {
    const [pid, holder] = await Promise.all([mainPidOf(service), runningEngine(home)]);
    isServing = holder?.pid === pid;
    // With no process, it has ended and waits to be started again.
    return isServing || pid === 0 ? undefined : 'starting';
  });
  if (isServing) return;
  const journal = ['journalctl', ...service.scope, '-u', service.name].join(' ');
  throw new Error(
    `${service.name} is installed, but does not serve the home. '${journal}' says why. Correct that, and repeat this command.`,
  );
}
