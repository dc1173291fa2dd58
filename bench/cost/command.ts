import { Command } from 'commander';
import { count } from '../../cli/program/define.ts';
import { print, printJson, table, tell } from '../../cli/terminal/output.ts';
import { FleetStage } from '../fleet/stage.ts';
import { measureIdleFleet, type Period } from './idle.ts';
import { dollarsFor, ITEMS, monthlyShare, PRICES } from './prices.ts';

const TARGET_DOLLARS = 0.2;
/** Lambda gives one whole core at 1,769 MB, and a share of it below that. */
const GB_PER_CORE = 1769 / 1024;

function format({ checks, heartbeats, metricLines, cpuSeconds }: Period, clusters: number): string {
  const parts = [checks, heartbeats].map((counts) => monthlyShare(clusters, counts));
  const all = monthlyShare(clusters, checks, heartbeats);
  const rows = ITEMS.map((item) => [
    PRICES[item][0],
    ...parts.map((part) => Math.round(part[item]).toLocaleString('en-US')),
    dollarsFor(all, [item]).toFixed(3),
  ]);
  const [total, timed] = [dollarsFor(all), dollarsFor(all, ['gbSeconds'])];
  const byCpu = monthlyShare(
    clusters,
    { ...checks, gbSeconds: cpuSeconds * GB_PER_CORE },
    { ...heartbeats, gbSeconds: 0 },
  );
  return [
    `One idle cluster of five nodes in a fleet of ${clusters}, for 30 days`,
    table([
      ['', 'CHECKS', 'HEARTBEATS', 'DOLLARS'],
      ...rows,
      ['Dollars', ...parts.map((part) => dollarsFor(part).toFixed(3)), total.toFixed(3)],
    ]),
    `Metrics written by the whole fleet in one period: ${metricLines}.`,
    `With GB-seconds from CPU time at Lambda's share of a core, and not from the clock: ${byCpu.gbSeconds.toFixed(0)}, and $${dollarsFor(byCpu).toFixed(3)}.`,
    `It comes to $${TARGET_DOLLARS.toFixed(2)} if Lambda takes ${((TARGET_DOLLARS - total + timed) / timed).toFixed(1)} times as long as this machine.`,
  ].join('\n');
}

export const cost = new Command('cost')
  .description('Counts what an idle, simulated fleet would be billed for on AWS. It needs no lab.')
  .option('--clusters <count>', 'each of five nodes, with an agent', count, 100)
  .option('--json', "print the fleet's counts for 15 minutes, and a cluster's dollars for a month")
  .action(async (_, command: Command) => {
    const { clusters, json } = command.optsWithGlobals<{ clusters: number; json?: boolean }>();
    if (clusters === 0) command.error('--clusters must be at least 1.');
    tell(`Building ${clusters} clusters.`);
    const stage = await FleetStage.open();
    const period = await measureIdleFleet(stage, clusters).finally(() => stage.close());
    (json ? tell : print)(format(period, clusters));
    if (json)
      printJson({ ...period, dollars: dollarsFor(monthlyShare(clusters, period.checks, period.heartbeats)) });
  });
