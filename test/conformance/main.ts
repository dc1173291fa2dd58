// `npm run test:conformance`: upstream's suite, against a cluster that Keelson builds in the lab.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { print, tell } from '../../cli/terminal/output.ts';
import { labUnavailableReason } from '../../infra/lab/index.ts';
import { counted } from '../../shared/contract/counted.ts';
import { buildCluster, KUBECONFIG, removeLab, saveJournals, startLab } from './cluster.ts';
import { buildLayers, publishImages, registryList } from './images.ts';
import { buildPrograms } from './programs.ts';
import { countsOf, exceptionsOf, type Result } from './results.ts';
import { listTests, PHASES, runTests, type Suite } from './suite.ts';

interface Options {
  focus?: string;
  only?: string[];
  procs: number;
  output: string;
  keep?: boolean;
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

/** Returns every result, and a line for each phase. The results so far are saved after each one. */
async function runPhases(suite: Suite, only?: string[]): Promise<{ results: Result[]; lines: string[] }> {
  const results: Result[] = [];
  const lines: string[] = [];
  for (const phase of PHASES.filter(({ name }) => only?.includes(name) ?? true)) {
    const selected = await listTests(suite, phase);
    if (selected.length === 0) continue;
    tell(`${phase.title}: ${counted(selected.length, 'test')}. Follow ${join(suite.output, phase.name)}.log`);
    const started = Date.now();
    const ofPhase = await runTests(suite, phase, selected);
    results.push(...ofPhase);
    lines.push(`${phase.title}: ${countsOf(ofPhase)}, in ${Math.round((Date.now() - started) / 1000)} s`);
    writeFileSync(join(suite.output, 'results.json'), JSON.stringify(results, undefined, 2));
  }
  if (results.length === 0) throw new Error(`No test's name matches ${suite.focus}.`);
  return { results, lines };
}

async function main({ focus, only, procs, keep, ...options }: Options): Promise<void> {
  const unavailable = labUnavailableReason();
  if (unavailable) throw new Error(unavailable);
  const programs = await buildPrograms(tell);
  const layers = await buildLayers(programs, tell);
  const output = resolve(options.output, new Date().toISOString().replace(/:|\..*/g, ''));
  mkdirSync(output, { recursive: true });

  const stopping = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
  let run: Awaited<ReturnType<typeof runPhases>>;
  try {
    const lab = await startLab();
    await publishImages(programs, layers);
    await buildCluster(lab);
    const registries = join(output, 'registries.yml');
    writeFileSync(registries, registryList(lab.registry));
    const suite = { programs: programs.bin, kubeconfig: KUBECONFIG, registries, output, focus, procs };
    run = await runPhases({ ...suite, stop: stopping.signal }, only);
    await saveJournals(lab, output);
  } finally {
    if (!keep) await removeLab();
  }

  const { results, lines } = run;
  const summary = [...exceptionsOf(results), ...lines, countsOf(results)].join('\n');
  writeFileSync(join(output, 'summary.txt'), `${summary}\n`);
  tell(`Logs and reports are in ${output}`);
  print(summary);
  if (results.some(({ outcome }) => outcome === 'failed')) process.exitCode = 1;
}

await new Command('npm run test:conformance --')
  .description(
    "Runs upstream's conformance and NetworkPolicy tests in the lab. It replaces any lab that is up.",
  )
  .option('--focus <pattern>', 'only the tests whose names match this regular expression')
  .addOption(new Option('--only <phases...>', 'only these phases').choices(PHASES.map(({ name }) => name)))
  .option('--procs <count>', 'how many tests run at once', parseCount, 16)
  .option('--output <folder>', 'where each run gets a folder of logs and reports', '.cache/conformance')
  .option('--keep', 'leave the lab and its cluster up')
  .action((options: Options) =>
    main(options).catch((error: Error) => {
      tell(error.message);
      process.exitCode = 1;
    }),
  )
  .parseAsync();
