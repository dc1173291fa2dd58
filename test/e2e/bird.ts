// Debian's BIRD, as the router of the lab's network. What it learns goes into that network's routing table.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureDebianLayer } from '../../infra/lab/cache.ts';
import type { Lab } from '../../infra/lab/index.ts';
import { inLabNetwork } from '../../infra/lab/network.ts';
import { run } from '../../infra/lab/run.ts';
import { debianProgram } from '../../infra/lab/servers.ts';
import { retry } from '../../infra/lab/wait.ts';
import { launch } from '../support/lab.ts';
import recipe from './bird.sh?raw';

export interface Peering {
  routerAs: number;
  hostAs: number;
  password: string;
}

export interface Router {
  /** The addresses of the hosts through which it routes `address`, in order. */
  nextHops(address: string): Promise<string[]>;
  stop(): Promise<void>;
}

function configuration({ gateway, hosts }: Lab, { routerAs, hostAs, password }: Peering): string {
  const sessions = hosts.map(
    ({ name, address }) => `protocol bgp ${name} {
  local ${gateway} as ${routerAs};
  neighbor ${address} as ${hostAs};
  password "${password}";
  passive;
  # By default, a host that comes back is refused for a minute.
  error wait time 1, 2;
  ipv4 { import all; export none; };
}`,
  );
  return `router id ${gateway};
log stderr all;
protocol device {}
protocol kernel { ipv4 { export all; }; merge paths on; }
${sessions.join('\n')}
`;
}

export async function ensureBird(): Promise<string> {
  return join(await ensureDebianLayer({ name: 'bird', script: recipe }, console.error), 'root');
}

/** Listens on the lab's gateway for a session from each host. */
export async function startBird(lab: Lab, peering: Peering): Promise<Router> {
  const root = await ensureBird();
  const directory = await mkdtemp(join(tmpdir(), 'keelson-bird-'));
  const [file, socket] = [join(directory, 'bird.conf'), join(directory, 'control')];
  await writeFile(file, configuration(lab, peering));

  const bird = inLabNetwork(debianProgram(root, 'usr/sbin/bird', '-f', '-c', file, '-s', socket));
  // It ends with this process even if that is killed.
  const daemon = launch('setpriv', ['--pdeathsig', 'KILL', bird.file, ...bird.args]);
  const stop = async (): Promise<void> => {
    daemon.child.kill();
    await daemon.done;
    await rm(directory, { recursive: true, force: true });
  };
  const askStatus = inLabNetwork(debianProgram(root, 'usr/sbin/birdc', '-s', socket, 'show', 'status'));
  try {
    await retry(
      30,
      () => run('reach BIRD', askStatus),
      (last) => `${last.message}\n${daemon.seen.stderr}`,
    );
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    async nextHops(address) {
      const routes = await run("read the lab's routes", inLabNetwork(['ip', 'route', 'show', address]));
      return (routes.match(/(?<=via )\S+/g) ?? []).sort();
    },
    stop,
  };
}
