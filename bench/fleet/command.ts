import { Command, Option } from 'commander';
import { count } from '../../cli/program/define.ts';
import { print, printJson, table, tell } from '../../cli/terminal/output.ts';
import { type Outage, SimulatedFleet, type TickFigures } from './fleet.ts';
import { FleetStage, HOSTS, TICK_SECONDS } from './stage.ts';

const KIB = 1024;
const MIB = 1024 * KIB;

/** Each is 5%: whole clusters, or one host in every fourth cluster. */
const OUTAGES = {
  clusters: { hosts: HOSTS, every: 20 },
  hosts: { hosts: ['c1'], every: 4 },
} satisfies Record<string, Outage>;

interface Options {
  clusters: number;
  json?: boolean;
  unreachable: (keyof typeof OUTAGES)[];
}

const ROWS: [keyof TickFigures, title: string, unit: number, limit?: number][] = [
  ['seconds', 'Time, s', 1, TICK_SECONDS],
  ['cpuSeconds', 'CPU, s', 1],
  ['events', 'History events', 1, 20_000],
  ['payloadBytes', 'Largest payload, KiB', KIB, 128],
  ['itemBytes', 'Largest item, KiB', KIB, 400],
  ['descriptors', 'Peak descriptors', 1, 1024],
  ['residentBytes', 'Peak memory, MiB', MIB, 512],
  ['connections', 'SSH connections', 1],
  ['healthy', 'Found healthy', 1],
  ['unhealthy', 'Found unhealthy', 1],
  ['misjudged', 'Misjudged', 1, 0],
];

function format(results: Record<string, TickFigures>): string {
  const rows = ROWS.map(([figure, title, unit, limit]) => [
    title,
    ...Object.values(results).map((figures) => (figures[figure] / unit).toFixed(0)),
    String(limit ?? ''),
  ]);
  return table([
    ['', ...Object.keys(results).map((name) => `5% OF ${name.toUpperCase()}`), 'LIMIT'],
    ...rows,
  ]);
}

export const fleet = new Command('fleet')
  .description('Runs a tick of the schedule over simulated clusters, of which some hang. It needs no lab.')
  .option('--clusters <count>', 'all of which are due', count, 1000)
  .addOption(
    new Option('--unreachable <what...>', 'a tick for each')
      .choices(Object.keys(OUTAGES))
      .default(Object.keys(OUTAGES)),
  )
  .option('--json', 'print every figure')
  .action(async (_, command: Command) => {
    const options = command.optsWithGlobals<Options>();
    if (options.clusters < 2) command.error('--clusters must be at least 2.');
    const results: Record<string, TickFigures> = {};
    const stage = await FleetStage.open();
    try {
      const simulated = await SimulatedFleet.build(stage, options.clusters);
      for (const what of options.unreachable) {
        tell(`Checking ${options.clusters} clusters, while 5% of ${what} hang.`);
        results[what] = await simulated.measure(OUTAGES[what]);
      }
    } finally {
      await stage.close();
    }
    (options.json ? tell : print)(format(results));
    if (options.json) printJson(results);
  });
