import { existsSync, readFileSync } from 'node:fs';
import { access, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { belongsTo, startMember, stopMember } from './cgroups.ts';
import { confined } from './layer.ts';
import { GATEWAY, MIRROR, paths, SSH_USER } from './layout.ts';
import { inHostNetwork, inLabNetwork, plug, unplug } from './network.ts';
import type { LabRecord } from './record.ts';
import { bash, removeTree, run } from './run.ts';
import bootScript from './scripts/boot-host.sh?raw';
import createDisk from './scripts/create-disk.sh?raw';
import { bastionOf } from './shape.ts';
import type { LabHost } from './types.ts';
import { retry } from './wait.ts';

const NAMESPACES = ['--mount', '--pid', '--uts', '--ipc', '--cgroup'];
const SSH_OPTIONS = [
  'BatchMode=yes',
  'ConnectTimeout=10',
  'IdentitiesOnly=yes',
  'IdentityAgent=none',
  'LogLevel=ERROR',
  'StrictHostKeyChecking=no',
  'UserKnownHostsFile=/dev/null',
].flatMap((option) => ['-o', option]);

function fileOf(name: string, file: 'disk' | 'pid' | 'boot.sh' | 'boot.log'): string {
  return join(paths.hosts, name, file);
}

/** The id of a host's systemd, while the host is on. */
export function initPid(name: string): string | undefined {
  if (!existsSync(fileOf(name, 'pid'))) return undefined;
  const pid = readFileSync(fileOf(name, 'pid'), 'utf8').trim();
  return pid && belongsTo(name, pid) ? pid : undefined;
}

function bootFailure(name: string): string {
  return `${name} did not boot:\n${readFileSync(fileOf(name, 'boot.log'), 'utf8')}`;
}

async function ensureDisk({ hostRoot }: LabRecord, { name, address }: LabHost): Promise<void> {
  const disk = fileOf(name, 'disk');
  if (existsSync(disk)) return;
  const partial = `${disk}.partial`;
  await removeTree(partial);
  const command = bash(createDisk, partial, hostRoot, name, address, GATEWAY, `${paths.sshKey}.pub`, MIRROR);
  await run(`install ${name}`, confined(command));
  await rename(partial, disk);
}

export async function removeDisk(name: string): Promise<void> {
  // Renamed first, so that an interruption leaves no half of a disk to boot from.
  const disk = fileOf(name, 'disk');
  await removeTree(`${disk}.partial`);
  if (existsSync(disk)) await rename(disk, `${disk}.partial`);
  await removeTree(`${disk}.partial`);
}

/** Pulls the plug: nothing on the host gets to shut down. */
export async function stopHost(name: string): Promise<void> {
  await unplug(name);
  await stopMember(name);
  await rm(fileOf(name, 'pid'), { force: true });
}

async function boot(record: LabRecord, host: LabHost, onlySshClient: string): Promise<void> {
  const { name } = host;
  await mkdir(join(paths.hosts, name), { recursive: true });
  // A host that shut itself down has left its network and cgroups behind.
  await stopHost(name);
  await ensureDisk(record, host);
  await plug(host);
  await writeFile(fileOf(name, 'boot.sh'), bootScript);
  const init = [
    'bash',
    fileOf(name, 'boot.sh'),
    fileOf(name, 'disk'),
    fileOf(name, 'pid'),
    name,
    onlySshClient,
  ];
  const command = inHostNetwork(name, ['unshare', ...NAMESPACES, '--fork', '--kill-child', ...init]);
  await startMember(name, command, fileOf(name, 'boot.log'));
  await retry(
    30,
    () => access(fileOf(name, 'pid')),
    () => bootFailure(name),
  );
}

/** Boots a host unless it is on, and waits for SSH. Behind a bastion, that must be on already. */
export async function startHost(record: LabRecord, host: LabHost): Promise<void> {
  const bastion = bastionOf(record.lab.hosts);
  const via = bastion?.name === host.name ? undefined : bastion;
  if (via && !initPid(via.name)) throw new Error(`${host.name} is behind ${via.name}. Power that on first.`);
  if (!initPid(host.name)) await boot(record, host, via?.address ?? '');

  const ssh = [
    'ssh',
    '-F',
    '/dev/null',
    '-i',
    paths.sshKey,
    ...SSH_OPTIONS,
    `${SSH_USER}@${host.address}`,
    'true',
  ];
  const login = via ? inHostNetwork(via.name, ssh) : inLabNetwork(ssh);
  // A host that has died will never answer, so that ends the wait too.
  await retry(90, () => initPid(host.name) && run(`reach ${host.name} over SSH`, login));
  if (!initPid(host.name)) throw new Error(bootFailure(host.name));
}
