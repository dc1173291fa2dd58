import { Argument, Command } from 'commander';
import { print, printJson, tell } from '../cli/terminal/output.ts';
import { bundle } from './bundle.ts';
import { cost } from './cost/command.ts';
import { fleet } from './fleet/command.ts';
import { rollout } from './fleet/rollout.ts';
import { largeCluster } from './large-cluster/command.ts';
import { memory } from './memory.ts';
import { formatResults, mediansOf, type Results } from './report.ts';
import { SCENARIOS, type Scenario } from './scenarios.ts';

interface Options {
  json?: boolean;
  rounds?: number;
  only?: string[];
}

/** In alternation, and each round starts with the next contender, so that none has the machine at its best. */
async function measure(
  scenario: Scenario,
  chosen: string[],
  { rounds = scenario.rounds, only }: Options,
): Promise<Results> {
  const runs = Object.entries(scenario.runs).filter(([name]) => only?.includes(name) ?? true);
  const results: Results = Object.fromEntries(runs.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    const first = round % runs.length;
    for (const [name, run] of [...runs.slice(first), ...runs.slice(0, first)]) {
      const sample = await run(chosen);
      results[name]?.push(sample);
      if (sample.seconds > 1) tell(`Round ${round + 1}, ${name}: ${sample.seconds.toFixed(1)} s`);
    }
  }
  return results;
}

await new Command('npm run bench --')
  .description('Times Keelson beside other ways to the same result. It replaces any lab that is up.')
  .addArgument(new Argument('[scenarios...]', 'by default, all').choices(Object.keys(SCENARIOS)))
  .option('--json', "print only each contender's median seconds")
  .option('--rounds <count>', "instead of each scenario's own number", Number)
  .option('--only <contenders...>', 'such as keelson')
  .action(async (names: string[], options: Options) => {
    const chosen = names.length > 0 ? names : Object.keys(SCENARIOS);
    const medians: Record<string, object> = {};
    for (const [name, scenario] of Object.entries(SCENARIOS)) {
      if (!chosen.includes(name)) continue;
      const results = await measure(scenario, chosen, options).finally(() => scenario.close?.());
      medians[name] = mediansOf(results);
      (options.json ? tell : print)(`${formatResults(scenario.title, results)}\n`);
    }
    if (options.json) printJson(names.length === 1 ? Object.values(medians)[0] : medians);
  })
  .addCommand(largeCluster)
  .addCommand(fleet)
  .addCommand(rollout)
  .addCommand(cost)
  .addCommand(bundle)
  .addCommand(memory)
  .parseAsync();
