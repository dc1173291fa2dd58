import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { labCommand } from '../../infra/lab/index.ts';
import { SUBNET } from '../../infra/lab/layout.ts';
import type { Site } from '../site.ts';
import type { Contender } from './contender.ts';
import { CLI, keelson } from './keelson.ts';

/** From a home that `serve` runs already, directly or through a connector on this machine. */
export function served(site: Site, { hasConnector }: { hasConnector: boolean }): Contender {
  const contender = keelson(site, hasConnector ? { site: 'bench' } : {});
  const command = ['env', `KEELSON_HOME=${join(site.folder, 'home')}`, process.execPath, CLI];
  const listener = `${site.lab.gateway}:7444`;
  const children: ChildProcess[] = [];

  function start(args: string[], readyWords: string): Promise<void> {
    const { file, args: all, env } = labCommand([...command, ...args]);
    const child = spawn(file, all, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    children.push(child);
    return new Promise((resolve, reject) => {
      child.stderr.on('data', (chunk) => String(chunk).includes(readyWords) && resolve());
      child.once('exit', () => reject(new Error(`keelson ${args[0]} has ended.`)));
    });
  }

  return {
    create: contender.create,
    async publish() {
      await start(['serve', '--listen', listener], 'Serving');
      if (!hasConnector) return;
      const [token, credential] = [join(site.folder, 'token'), join(site.folder, 'credential')];
      await site.exec(...command, 'site', 'add', 'bench', '-o', token);
      const flags = ['--token-file', token, '--credential-file', credential, '--allow', `${SUBNET}.0/24:22`];
      await start(['site', 'connect', 'bench', '--url', `https://${listener}`, ...flags], 'Connected');
    },
    close: async () => void (await Promise.all(children.map((child) => child.kill() && once(child, 'exit')))),
  };
}
