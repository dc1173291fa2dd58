import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parse, stringify } from 'yaml';
import { homeAt } from '../../infra/embedded/home.ts';
import { socketTransport, stopEngine } from '../../infra/embedded/launcher.ts';
import type { LabHost } from '../../infra/lab/index.ts';
import { KeelsonClient } from '../../shared/contract/client.ts';
import { executionSchema, type ProgressEvent } from '../../shared/contract/execution.ts';
import type { Site } from '../site.ts';
import type { Stopwatch } from '../stopwatch.ts';
import type { Contender } from './contender.ts';

export const CLI = resolve('dist/keelson.js');

/** For how long each step was under way, on any host. */
function secondsByStep(events: ProgressEvent[]): Record<string, number> {
  const seconds: Record<string, number> = {};
  const underWay = new Map<string, string>();
  let previousMs = 0;
  for (const { step, host, state, at } of events) {
    const elapsed = (Date.parse(at) - previousMs) / 1000;
    for (const running of new Set(underWay.values())) seconds[running] = (seconds[running] ?? 0) + elapsed;
    previousMs = Date.parse(at);
    if (state === 'started') underWay.set(`${step} ${host}`, step);
    if (state === 'done') underWay.delete(`${step} ${host}`);
  }
  return seconds;
}

/** The built command line, from a home that does not exist yet. Like the others, it installs no agent. */
export function keelson(site: Site, fields: object = {}): Contender {
  const home = homeAt(join(site.folder, 'home'));
  const command = (...args: string[]): Promise<string> =>
    site.exec('env', `KEELSON_HOME=${home.directory}`, process.execPath, CLI, ...args);
  const hosts = [...site.servers];

  async function execute(watch: Stopwatch, ...args: string[]): Promise<void> {
    const output = await watch.step(`keelson ${args[0]}, whole`, () => command(...args, '--json'));
    const { id } = executionSchema.parse(JSON.parse(output));
    Object.assign(
      watch.steps,
      secondsByStep(await new KeelsonClient(socketTransport(home)).progress('lab', id)),
    );
  }

  async function up(version: string, added: LabHost[], watch: Stopwatch): Promise<void> {
    hosts.push(...added);
    const { agent, nodes, ...spec } = parse(await readFile(site.lab.specPath, 'utf8'));
    const chosen = nodes
      .filter((node: LabHost) => hosts.some(({ address }) => address === node.address))
      .map((node: LabHost) => ({ ...node, ...site.routeTo(node) }));
    await writeFile(
      join(site.folder, 'cluster.yml'),
      stringify({
        ...spec,
        ...fields,
        kubernetes_version: version,
        nodes: chosen,
      }),
    );
    await execute(watch, 'up', '--yes');
  }

  return {
    async create(version, workers, watch) {
      await up(version, workers, watch);
      // A node's `address` may be that of the proxy that delays SSH.
      const server = site.servers[0]?.address ?? '';
      await watch.step('Kubeconfig', () =>
        command('kubeconfig', 'lab', '--server', server, '--output', site.kubeconfig),
      );
    },
    addWorker: (version, worker, watch) => up(version, [worker], watch),
    upgrade: (version, watch) => up(version, [], watch),
    reconcile: (watch) => execute(watch, 'reconcile', 'lab'),
    close: async () => void (await stopEngine(home, { force: true })),
  };
}
