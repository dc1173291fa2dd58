import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { print, table } from '../cli/terminal/output.ts';
import { CURRENT_KUBERNETES_VERSION } from '../infra/lab/current.ts';
import { grouped } from '../shared/contract/grouped.ts';
import { keelson } from './contenders/keelson.ts';
import { median } from './report.ts';
import memoryScript from './scripts/memory.sh?raw';
import { Site } from './site.ts';
import { Stopwatch } from './stopwatch.ts';

/** Longer than the network goes on reading whole Nodes after the last has joined. */
const SETTLE_MS = 35_000;
const ROUNDS = 5;
const PAUSE_MS = 4000;

function spread(kibibytes: number[]): string {
  const [middle, least, most] = [median(kibibytes), Math.min(...kibibytes), Math.max(...kibibytes)].map(
    (each) => ((each * 1024) / 1e6).toFixed(1),
  );
  return `${middle} (${least}, ${most})`;
}

export const memory = new Command('memory')
  .description('Weighs the programs on an idle worker of the default cluster.')
  .action(async () => {
    const site = await Site.open(1, CURRENT_KUBERNETES_VERSION, { controlPlanes: 1, current: true });
    const contender = keelson(site);
    try {
      await contender.create(CURRENT_KUBERNETES_VERSION, site.workers, new Stopwatch());
      await sleep(SETTLE_MS);
      const lines: string[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        await sleep(PAUSE_MS);
        for (const worker of site.workers)
          lines.push(...(await site.ssh(worker, memoryScript)).trim().split('\n'));
      }
      const samples = grouped(
        lines.map((line) => line.split(' ')),
        ([name = '']) => name,
      );
      const rows = [...samples].map(([name, taken]) => [
        name,
        ...[1, 2].map((column) => spread(taken.map((words) => Number(words[column])))),
      ]);
      print(table([['', 'RESIDENT MB', 'PROPORTIONAL MB'], ...rows]));
    } finally {
      await contender.close?.();
      await site.close();
    }
  });
