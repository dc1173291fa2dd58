// Runs servers for a test, in the lab's network or on loopback.
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { GATEWAY } from '../../../infra/lab/layout.ts';
import { inLabNetwork } from '../../../infra/lab/network.ts';
import { type Command, run } from '../../../infra/lab/run.ts';
import { retry } from '../../../infra/lab/wait.ts';
import { launch } from '../lab.ts';

export interface Network {
  /** Where servers listen. */
  address: string;
  /** A command that runs there. */
  enter(argv: string[]): Command;
}

export const LOOPBACK: Network = { address: '127.0.0.1', enter: ([file = '', ...args]) => ({ file, args }) };
/** Hosts and pods reach this address. Stop its servers before the lab goes down. */
export const LAB_NETWORK: Network = { address: GATEWAY, enter: inLabNetwork };

/** All are held until the last is known, so that they differ. */
export async function freePorts(count: number): Promise<number[]> {
  const holders = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK.address));
  await Promise.all(holders.map((holder) => once(holder, 'listening')));
  const ports = holders.map((holder) => (holder.address() as AddressInfo).port);
  await Promise.all(holders.map((holder) => once(holder.close(), 'close')));
  return ports;
}

export function curlIn(network: Network, ...args: string[]): Promise<string> {
  return run('send a request', network.enter(['curl', '-fsS', '--noproxy', '*', ...args]));
}

export interface Daemon {
  log(): string;
  stop(): Promise<void>;
}

/** Returns once `probe` stops throwing. The program ends with this process even if that is killed. */
export async function startDaemon(
  network: Network,
  argv: string[],
  options: { probe(): Promise<unknown>; env?: Record<string, string> },
): Promise<Daemon> {
  const { file, args } = network.enter(['setpriv', '--pdeathsig', 'KILL', ...argv]);
  const { child, seen, done } = launch(file, args, { env: { PATH: process.env.PATH, ...options.env } });
  const log = (): string => seen.stdout + seen.stderr;
  const stop = async (): Promise<void> => {
    child.kill('SIGKILL');
    await done;
  };
  try {
    const probe = (): unknown => child.exitCode ?? options.probe();
    await retry(90, probe, (last) => `${last.message}\n${log().slice(-4000)}`);
    if (child.exitCode !== null) throw new Error(`${argv.join(' ')} has ended:\n${log().slice(-4000)}`);
  } catch (error) {
    await stop();
    throw error;
  }
  return { log, stop };
}
