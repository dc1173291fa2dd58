// The cluster under test: the lab's own spec, unchanged, built with the commands that a user types.
import { type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { tell } from '../../cli/terminal/output.ts';
import { hostCommand, type Lab, labUp } from '../../infra/lab/index.ts';
import { paths } from '../../infra/lab/layout.ts';
import type { Command } from '../../infra/lab/run.ts';

/** Inside the lab, so that the credential goes with it and is never among the logs. */
export const KUBECONFIG = join(paths.state, 'conformance.kubeconfig');

const CLI = resolve('dist/keelson.js');

/** Some tests need two nodes that take pods. */
const SHAPE = { controlPlanes: 1, workers: 2, current: true };

async function succeeds({ file, args }: Command, stdio: StdioOptions): Promise<boolean> {
  const child = spawn(file, args, { stdio, env: { ...process.env, KEELSON_HOME: paths.home } });
  const [code] = await once(child, 'exit');
  return code === 0;
}

async function keelson(...args: string[]): Promise<void> {
  // Standard output is kept for the results.
  const stdio: StdioOptions = ['ignore', process.stderr, process.stderr];
  if (!(await succeeds({ file: process.execPath, args: [CLI, ...args] }, stdio))) {
    throw new Error(`keelson ${args.join(' ')} failed.`);
  }
}

export function removeLab(): Promise<void> {
  return keelson('lab', 'down');
}

export async function startLab(): Promise<Lab> {
  await removeLab();
  return labUp({ ...SHAPE, log: tell });
}

export async function buildCluster({ specPath }: Lab): Promise<void> {
  const inLab = ['lab', 'exec', '--', process.execPath, CLI];
  await keelson(...inLab, 'up', '--file', specPath, '--yes');
  await keelson(...inLab, 'kubeconfig', 'lab', '--output', KUBECONFIG);
}

export async function saveJournals({ hosts }: Lab, folder: string): Promise<void> {
  for (const { name } of hosts) {
    const log = openSync(join(folder, `${name}.journal.log`), 'w');
    const command = hostCommand(name, ['journalctl', '--no-pager', '--output=short-precise']);
    await succeeds(command, ['ignore', log, log]).finally(() => closeSync(log));
  }
}
