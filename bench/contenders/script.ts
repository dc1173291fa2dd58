import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { assign, call } from '../../shared/base/shell.ts';
import bareScript from '../scripts/bare.sh?raw';
import hostScript from '../scripts/host.sh?raw';
import keysScript from '../scripts/keys.sh?raw';
import type { Site } from '../site.ts';
import type { Contender } from './contender.ts';

/** The least that gives a cluster: one CA, no check, no load balancer, no DNS, and every host at once. */
export function script(site: Site): Contender {
  return {
    async create(version, workers, watch) {
      const hosts = [...site.servers, ...workers];
      const archive = await watch.step('Certificates', () =>
        site.exec('bash', '-c', keysScript, 'keys', ...hosts.map(({ address }) => address)),
      );
      await copyFile(join(site.folder, 'keys/kubeconfig'), site.kubeconfig);
      const commands = [assign({ version }), hostScript, bareScript, call('start_host', archive)].join('\n');
      await watch.step('Download and start', () =>
        Promise.all(hosts.map((host) => site.ssh(host, commands))),
      );
    },
  };
}
