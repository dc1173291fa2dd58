// What TTL, lifecycle rules and a log group's retention do on AWS.
import { copyFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import sweepBlobs from '../../functions/events/sweep-blobs.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { modifiedAt, namesIn } from './files.ts';
import type { Home } from './home.ts';
import type { Runtime } from './runtime.ts';

export const MAX_LOG_BYTES = 20 * 1024 * 1024;
const BLOB_FILE = /%2F/;
const DAY_MS = 24 * 60 * 60 * 1000;
/** After the command that started the engine has had its answer. */
const FIRST_AFTER_MS = 5000;
const EVERY_MS = 10 * 60 * 1000;

/** By copying, since the engine's output stays attached to the file. */
function rotateLog({ log }: Home): void {
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) <= MAX_LOG_BYTES) return;
  copyFileSync(log, `${log}.1`);
  truncateSync(log);
}

/** Not what was touched in the last day, which may be in use. */
function removeStale(folder: string, isKept: (path: string) => boolean = () => false): void {
  for (const path of namesIn(folder).map((name) => join(folder, name))) {
    if (!isKept(path) && modifiedAt(path) < Date.now() - DAY_MS)
      rmSync(path, { recursive: true, force: true });
  }
}

/** It may read the whole table, so an engine that starts often does not repeat it. */
async function sweepDaily(home: Home, { services, storage }: Runtime): Promise<void> {
  const stamp = join(home.sockets, 'swept');
  if (Math.abs(Date.now() - modifiedAt(stamp)) < DAY_MS) return;
  await sweepBlobs.handler({ time: new Date().toISOString() }, services);
  // No item names a file that was never registered: a crash or an earlier release has left it.
  removeStale(home.blobs, (path) => storage.files.has(path) || !BLOB_FILE.test(basename(path)));
  writeFileSync(stamp, new Date().toISOString());
}

export async function keepHouse(home: Home, runtime: Runtime): Promise<void> {
  const { services, storage, engine } = runtime;
  const chores = [
    () => engine.prune(),
    // The links of a backup that was killed would keep deleted files on the disk.
    () => removeStale(home.backingUp),
    () => storage.records.expire(),
    () => sweepDaily(home, runtime),
    () => rotateLog(home),
  ];
  for (const chore of chores) {
    try {
      await chore();
    } catch (error) {
      services.log('Housekeeping failed', { detail: messageOf(error) });
    }
  }
}

export function startHousekeeping(home: Home, runtime: Runtime): void {
  const after = (ms: number): void => {
    setTimeout(() => keepHouse(home, runtime).then(() => after(EVERY_MS)), ms).unref();
  };
  after(FIRST_AFTER_MS);
}
