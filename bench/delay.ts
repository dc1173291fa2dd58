// Delay without netem, which not every kernel has: each host's sshd also answers on a loopback address, through a proxy.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { type LabHost, labCommand } from '../infra/lab/index.ts';

const PORT = 2222;

export interface DelayProxy {
  endpointOf(address: string): { address: string; port: number };
  stop(): void;
}

function frontOf(address: string): string {
  return address.replace(/^\d+/, '127');
}

export async function startDelayProxy(hosts: LabHost[], roundTripMs: number): Promise<DelayProxy> {
  const program = fileURLToPath(new URL('delay-proxy.mjs', import.meta.url));
  const routes = hosts.map(({ address }) => `${frontOf(address)},${PORT},${address}`);
  const { file, args } = labCommand([process.execPath, program, String(roundTripMs), ...routes]);
  const child = spawn(file, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  await once(child.stdout, 'data', { signal: AbortSignal.timeout(30_000) });
  return {
    endpointOf: (address) => ({ address: frontOf(address), port: PORT }),
    stop: () => child.stdin.end(),
  };
}
