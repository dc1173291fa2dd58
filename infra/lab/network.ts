import { existsSync, statSync } from 'node:fs';
import { GATEWAY, NAMESPACE, NAMESPACE_FILE } from './layout.ts';
import { bash, type Command, run } from './run.ts';
import createNetwork from './scripts/create-network.sh?raw';
import plugScript from './scripts/plug-host.sh?raw';
import plugVmScript from './scripts/plug-vm.sh?raw';
import unplugScript from './scripts/unplug-host.sh?raw';
import type { LabHost } from './types.ts';

export function inLabNetwork(argv: readonly string[]): Command {
  return { file: 'nsenter', args: [`--net=${NAMESPACE_FILE}`, '--', ...argv] };
}

/** As `/proc/self/ns/net` names it. Undefined while the lab is down. */
export function labNetworkId(): string | undefined {
  const found = statSync(NAMESPACE_FILE, { throwIfNoEntry: false });
  return found && `net:[${found.ino}]`;
}

export function inHostNetwork(name: string, argv: readonly string[]): Command {
  return { file: 'nsenter', args: [`--net=${NAMESPACE_FILE}-${name}`, '--', ...argv] };
}

export async function ensureNetwork(): Promise<void> {
  await run("create the lab's network", bash(createNetwork, NAMESPACE, GATEWAY));
}

export async function removeNetwork(): Promise<void> {
  if (!existsSync(NAMESPACE_FILE)) return;
  await run("remove the lab's network", { file: 'ip', args: ['netns', 'delete', NAMESPACE] });
}

export async function plug({ name, address, isVirtual }: LabHost): Promise<void> {
  const command = isVirtual
    ? bash(plugVmScript, NAMESPACE, name)
    : bash(plugScript, NAMESPACE, name, address, GATEWAY);
  await run(`connect ${name}`, command);
}

export async function unplug(name: string): Promise<void> {
  await run(`disconnect ${name}`, bash(unplugScript, NAMESPACE, name));
}
