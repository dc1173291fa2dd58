import { call } from '../../shared/base/shell.ts';
import { initPid } from './hosts.ts';
import { paths } from './layout.ts';
import { inLabNetwork } from './network.ts';
import { requireHost, requireRecord } from './record.ts';
import type { Command } from './run.ts';
import { sshTo } from './ssh.ts';

const HOST_ENVIRONMENT = ['HOME=/root', 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin'];

/** No proxy can be reached from the lab, and its kubectl is the one that matches its clusters. */
export function labEnvironment(base: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(base).filter(([name]) => !/_proxy$/i.test(name));
  return { ...Object.fromEntries(kept), PATH: `${paths.bin}:${base.PATH ?? '/usr/bin:/bin'}` };
}

/** What to spawn to run a command in the lab's network. `env` is the whole environment. */
export function labCommand(argv: readonly string[]): Command & { env: NodeJS.ProcessEnv } {
  requireRecord();
  return { ...inLabNetwork(argv), env: labEnvironment(process.env) };
}

/** What to spawn to run a command as root on a host. Only a virtual machine needs SSH for that. Valid until the host goes off. */
export function hostCommand(name: string, argv: readonly string[]): Command {
  const host = requireHost(requireRecord(), name);
  const pid = initPid(name);
  if (!pid) throw new Error(`${name} is off. \`keelson lab up\` powers it on.`);
  const command = ['/usr/bin/env', '-i', ...HOST_ENVIRONMENT, ...argv];
  if (host.isVirtual) return inLabNetwork(sshTo(host, call('sudo', ...command)));
  const enter = ['--target', pid, '--all', '--root', '--wd'];
  return { file: 'nsenter', args: [...enter, '--', ...command] };
}
