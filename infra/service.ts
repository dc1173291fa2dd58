// One of Keelson's commands as a systemd service: the system's for root, and the user's own for anyone else.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../shared/base/errors.ts';
import { execWord } from '../shared/host/systemd.ts';
import { writeDurably } from './embedded/files.ts';

export interface Service {
  name: string;
  path: string;
  /** What tells systemctl and journalctl whose service it is. */
  scope: [] | ['--user'];
}

export function serviceNamed(name: string): Service {
  if (process.getuid?.() === 0) return { name, path: join('/etc/systemd/system', name), scope: [] };
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user');
  return { name, path: join(folder, name), scope: ['--user'] };
}

interface Unit {
  description: string;
  command: string[];
  variables: Record<string, string>;
  settings?: string[];
}

/** Anyone may read a unit, so neither `variables` nor `command` may hold a secret. */
export function unitText(
  { scope }: Pick<Service, 'scope'>,
  { description, command, variables, settings = [] }: Unit,
): string {
  const isSystem = scope.length === 0;
  const environment = Object.entries(variables).map((pair) => pair.join('='));
  return [
    '[Unit]',
    `Description=${description}`,
    // A user's manager has neither target.
    ...(isSystem ? ['Wants=network-online.target', 'After=network-online.target remote-fs.target'] : []),
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    // Through env, because systemd takes few characters in a program's path, and quotes Environment= another way.
    `ExecStart=${['/usr/bin/env', ...environment, ...command].map(execWord).join(' ')}`,
    'SyslogIdentifier=keelson',
    'Restart=always',
    'RestartSec=5',
    'NoNewPrivileges=yes',
    ...settings,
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

export async function mainPidOf(service: Service): Promise<number> {
  return Number(await systemctl(service, 'show', '--value', '--property', 'MainPID', service.name));
}

export async function requireManager({ scope }: Service, command: string): Promise<void> {
  if (!existsSync('/run/systemd/system'))
    throw new Error(`This machine does not run systemd. Have its own service manager run '${command}'.`);
  if (scope.length === 0) return;
  // Or systemd would stop the service at logout, and not start it at boot.
  const { username } = userInfo();
  if (existsSync(join('/var/lib/systemd/linger', username))) return;
  const remedy = `Run 'sudo loginctl enable-linger ${username}', log in again, and repeat this command.`;
  await run('loginctl', ['enable-linger', username], remedy);
}

export async function startService(service: Service, unit: string): Promise<void> {
  await writeDurably(service.path, Buffer.from(unit), 0o644);
  await systemctl(service, 'daemon-reload');
  await systemctl(service, 'enable', service.name);
  await systemctl(service, 'restart', service.name);
}

/** For people to type, as in `journalctl --user -u keelson.service`. */
export function commandOn({ scope, name }: Service, program: string, verb: string): string {
  return [program, ...scope, verb, name].join(' ');
}
