import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar-stream';
import { PermanentError } from '../../../shared/base/errors.ts';
import { type Home, pathsAt } from '../home.ts';
import { syncDirectory } from '../interpreter/store/files.ts';
import { checkHome } from './check.ts';
import { DamageError } from './faults.ts';
import { itemPartitions } from './items.ts';
import { lockHome } from './lock.ts';
import { isRestoreUnfinished, isUnused, partsOf, readStorage } from './storage.ts';

/** A backup's entries can lead nowhere else. */
const HOME_FILE =
  /^(key|agents\.json|webhook|(table|blobs|outbox|executions\/(open|finished))\/[^/]*[^/.][^/]*)$/;

/** Any command creates a home, so one that is whole and has not a single item does not count. */
async function holdsSomething(home: Home): Promise<boolean> {
  if (isUnused(home) || isRestoreUnfinished(home)) return false;
  if (existsSync(home.blobs) && readdirSync(home.blobs).length > 0) return true;
  try {
    const { records } = readStorage(home);
    await records.close();
    return itemPartitions(records).length > 0;
  } catch (error) {
    if (error instanceof DamageError) return true;
    throw error;
  }
}

export async function refuseUsedHome(home: Home): Promise<void> {
  if (!(await holdsSomething(home))) return;
  throw new PermanentError({
    cause: `${home.directory} already holds a home, and a restore never overwrites one.`,
    remedy: 'Move that folder aside, or set KEELSON_HOME to a new one. Then restore again.',
  });
}

async function unpack(tar: Readable, directory: string): Promise<void> {
  const folders = new Set([directory]);
  const entries = extract();
  const write = async (): Promise<void> => {
    for await (const entry of entries) {
      const { name, type } = entry.header;
      if (type !== 'file' || !HOME_FILE.test(name))
        throw new Error(`The backup holds ${JSON.stringify(name)}, which is no file of a home.`);
      const path = join(directory, name);
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
      await writeFile(path, entry as AsyncIterable<Uint8Array>, { flag: 'wx', mode: 0o600, flush: true });
    }
  };
  // Both have ended before the folder is removed.
  const ends = await Promise.allSettled([
    write(),
    pipeline(tar, entries as unknown as NodeJS.WritableStream),
  ]);
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  for (const folder of folders) syncDirectory(folder);
}

async function verify(copy: Home): Promise<number> {
  const storage = readStorage(copy);
  try {
    const { files, damaged } = await checkHome(copy, storage);
    for (const { path, problem } of damaged) throw new DamageError(path, problem);
    return files;
  } finally {
    await storage.records.close();
  }
}

/** Until the table has moved, which is last, no engine opens the home and the restore can be repeated. */
function moveIn(home: Home): void {
  const moves = [home.webhookUrl, ...partsOf(home)].map((to) => ({
    to,
    from: join(home.restoring, basename(to)),
  }));
  for (const path of partsOf(home)) rmSync(path, { recursive: true, force: true });
  for (const { from, to } of moves) {
    syncDirectory(home.directory);
    if (existsSync(from) && !existsSync(to)) renameSync(from, to);
  }
  syncDirectory(home.directory);
  rmSync(home.restoring, { recursive: true });
}

/** Returns how many files it restored. Nothing of the home changes until all of them were found whole. */
export async function restoreHome(home: Home, openTar: () => Readable): Promise<number> {
  const lock = await lockHome(home);
  const copy = pathsAt(join(home.sockets, 'unpacked'));
  try {
    await refuseUsedHome(home);
    rmSync(copy.directory, { recursive: true, force: true });
    await unpack(openTar(), copy.directory);
    const files = await verify(copy).catch((error: unknown) => {
      if (!(error instanceof DamageError)) throw error;
      throw new Error(`The backup is not whole: its ${basename(error.path)} ${error.problem}.`);
    });
    if (isRestoreUnfinished(home))
      for (const path of partsOf(home)) rmSync(path, { recursive: true, force: true });
    rmSync(home.restoring, { recursive: true, force: true });
    renameSync(copy.directory, home.restoring);
    syncDirectory(home.directory);
    moveIn(home);
    return files;
  } finally {
    rmSync(copy.directory, { recursive: true, force: true });
    await lock.close();
  }
}
