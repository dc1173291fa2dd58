import { Command, Option } from 'commander';
import { print, printJson, tell } from '../../cli/terminal/output.ts';
import { BenchHome } from '../simulation/home.ts';
import { Simulation } from '../simulation/simulation.ts';
import { apart, embedded } from './placement.ts';
import { formatOperation } from './report.ts';
import { type Figures, OPERATIONS, type Operation, openTrial } from './trial.ts';

interface Options {
  json?: boolean;
  nodes: string[];
  embedded?: boolean;
  until?: Operation;
}

/** Or the smaller cluster would pay for compiling the code, and flatter the ratio. */
const WARM_UP_NODES = 11;

async function* measure(nodes: number, options: Options): AsyncGenerator<[Operation, Figures]> {
  const all = Object.keys(OPERATIONS) as Operation[];
  const operations = options.until ? all.slice(0, all.indexOf(options.until) + 1) : all;
  const home = await BenchHome.open();
  const placement = await (options.embedded ? embedded : apart)(home);
  const stage = { simulation: new Simulation(), home, placement };
  try {
    const warmUp = await openTrial(stage, 'warm-up', WARM_UP_NODES);
    for (const operation of operations.slice(0, 2)) await warmUp(operation);
    const run = await openTrial(stage, 'large-simulated-cluster', nodes);
    for (const operation of operations) yield [operation, await run(operation)];
  } finally {
    await home.close();
    await Promise.all([placement.close(), stage.simulation.close()]);
  }
}

export const largeCluster = new Command('large-cluster')
  .description('Creates and upgrades one cluster of simulated hosts, at each size. It needs no lab.')
  .option('--nodes <counts...>', 'the sizes', ['100', '1000'])
  .option('--embedded', 'run the steps side by side in the engine, and measure that whole process')
  .addOption(new Option('--until <operation>', 'leave out those after it').choices(Object.keys(OPERATIONS)))
  .option('--json', 'print every figure, by operation and size')
  .action(async (_, command: Command) => {
    const options = command.optsWithGlobals<Options>();
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    const results: Record<string, Record<number, Figures>> = {};
    const sizes = options.nodes.map(Number).toSorted((a, b) => a - b);
    for (const nodes of sizes) {
      for await (const [operation, figures] of measure(nodes, options)) {
        const byNodes = { ...results[operation], [nodes]: figures };
        results[operation] = byNodes;
        tell(`${nodes} nodes, ${operation}: ${figures.seconds.toFixed(1)} s`);
        if (nodes === sizes.at(-1)) (options.json ? tell : print)(`${formatOperation(operation, byNodes)}\n`);
      }
    }
    if (options.json) printJson(results);
  });
