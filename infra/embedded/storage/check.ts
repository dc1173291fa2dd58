import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Home, HomeReport } from '../home.ts';
import { readWebhookFile } from '../webhook-file.ts';
import { DamageError } from './faults.ts';
import { readStorage, type Storage } from './storage.ts';

/** Reads every file of a home to its end. The engine may be at work meanwhile. */
export async function checkHome(home: Home, { files }: Storage): Promise<HomeReport> {
  // From the disk again: an engine may have run for months.
  const fresh = readStorage(home);
  await fresh.records.close();
  const report: HomeReport = { files: 3, damaged: [] };
  const check = (path: string, read: (path: string) => unknown): void => {
    report.files++;
    try {
      read(path);
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      report.damaged.push({ path, problem: error.problem });
    }
  };
  for (const path of files.paths()) {
    await setImmediate();
    if (files.has(path)) check(path, () => files.read(path));
  }
  if (existsSync(home.webhookUrl)) check(home.webhookUrl, readWebhookFile);
  return report;
}

/** The home goes on without them. What is left of them is moved, and not deleted. */
export function discardFiles(home: Home, { files }: Storage, paths: string[]): void {
  files.forget(paths);
  for (const path of paths.filter((each) => existsSync(each))) {
    const aside = join(home.discarded, relative(home.directory, path));
    mkdirSync(dirname(aside), { recursive: true, mode: 0o700 });
    renameSync(path, aside);
  }
}
