import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import type { Home } from '../home.ts';
import { codeOf } from './faults.ts';

export class HomeTakenError extends Error {
  override name = 'HomeTakenError';
}

export interface HomeLock {
  close(): Promise<void>;
}

async function take(home: Home): Promise<HomeLock | Error> {
  const lock = new ClassicLevel(home.lock);
  const failure = await lock.open().catch((error: Error) => error);
  if (codeOf(failure?.cause) === 'LEVEL_LOCKED')
    throw new HomeTakenError(`Another engine holds ${home.directory}.`);
  // Only the empty file LOCK is needed. With no other, there is nothing that could be damaged.
  for (const name of await readdir(home.lock).catch(() => [])) {
    if (name !== 'LOCK') await rm(join(home.lock, name), { force: true });
  }
  return failure ? new Error(`Cannot lock ${home.lock}: ${failure.cause}`) : lock;
}

/** An empty LevelDB serves as the lock: it is portable, and the system frees it however its holder dies. */
export async function lockHome(home: Home): Promise<HomeLock> {
  await mkdir(home.sockets, { recursive: true, mode: 0o700 });
  await chmod(home.sockets, 0o700);
  const first = await take(home);
  // It may have failed on files that an earlier holder left, and that are gone now.
  const lock = first instanceof Error ? await take(home) : first;
  if (lock instanceof Error) throw lock;
  return lock;
}
