import type { Command } from 'commander';
import { printable } from '../terminal/colour.ts';
import { type Candidate, expectedAfter } from './candidates.ts';
import { SCRIPTS } from './scripts.ts';

export function printScript(shell: keyof typeof SCRIPTS): void {
  process.stdout.write(`${SCRIPTS[shell]}\n`);
}

async function clusters(): Promise<Candidate[]> {
  const names = await (await import('./cluster-names.ts')).clusterNames();
  // A shell puts these on the command line unquoted.
  return names.filter((name) => /^[\w.-]+$/.test(name)).map((name) => [name]);
}

async function linesFor(program: Command, words: string[]): Promise<string[]> {
  const { expected, prefix } = expectedAfter(program, words);
  if (expected === 'files' || expected === 'folders') return [expected];
  const candidates = expected === 'clusters' ? await clusters() : expected;
  return ['words', ...candidates.filter(([word]) => word.startsWith(prefix)).map((each) => each.join('\t'))];
}

export async function answer(program: Command, words: string[]): Promise<void> {
  const text = printable((await linesFor(program, words)).join('\n'), process.stdout);
  // A request that was given up on would keep the process, and so the shell, waiting.
  process.stdout.write(`${text}\n`, () => process.exit(0));
}
