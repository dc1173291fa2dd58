import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { PermanentError } from '../../../shared/base/errors.ts';
import type { Home } from '../home.ts';
import { syncDirectory } from '../interpreter/store/files.ts';
import { codeOf, DamageError, MISSING, readRequired } from './faults.ts';
import { formatHead, headPath, readHead } from './head.ts';
import { digestOfKey, KEY_BYTES, readKey, WRONG_KEY } from './key.ts';
import { LEVELDB_CURRENT, LEVELDB_FILE } from './leveldb-check.ts';
import { migrateLevelDb } from './migrate.ts';
import { RECORD_FILE, recordsPath } from './record-file.ts';
import { Records } from './records.ts';
import { Register } from './register.ts';

export interface Storage {
  key: Buffer;
  records: Records;
  files: Register;
}

/** The parts that only a home in use has. */
export function partsOf(home: Home): string[] {
  return [home.key, home.blobs, home.executions, home.agentIdentity, home.outbox, home.table];
}

export function isUnused(home: Home): boolean {
  return !partsOf(home).some((path) => existsSync(path));
}

export function isRestoreUnfinished(home: Home): boolean {
  return existsSync(join(home.restoring, basename(home.table)));
}

/** The key gets its name last, so a key without a table always means that the table was lost. */
function create(home: Home): void {
  const key = randomBytes(KEY_BYTES);
  const head = { edition: 1, length: 0, keyDigest: digestOfKey(key) };
  const draft = `${home.table}.new`;
  const options = { mode: 0o600, flush: true };
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  writeFileSync(`${home.key}.new`, key, options);
  writeFileSync(recordsPath(draft, head), '', options);
  writeFileSync(headPath(draft), formatHead(head), options);
  for (const folder of [draft, home.directory]) syncDirectory(folder);
  renameSync(draft, home.table);
  syncDirectory(home.directory);
  try {
    syncDirectory(dirname(home.directory));
  } catch (error) {
    // Someone else made the home's folder, in one that its owner may not read.
    if (codeOf(error) !== 'EACCES') throw error;
  }
}

function finishCreating(home: Home): void {
  const draft = `${home.key}.new`;
  if (existsSync(home.key) || !existsSync(draft)) return;
  if (digestOfKey(readFileSync(draft)) !== readHead(home.table).keyDigest) return;
  renameSync(draft, home.key);
  syncDirectory(home.directory);
}

function isLevelDb(home: Home): boolean {
  return LEVELDB_CURRENT.test(readRequired(headPath(home.table)).toString());
}

/** Checks the key and the table, and changes nothing. */
export function readStorage(home: Home): Storage {
  const key = readKey(home.key);
  const head = readHead(home.table);
  if (digestOfKey(key) !== head.keyDigest) throw new DamageError(home.key, WRONG_KEY);
  const records = new Records(home.table, head);
  return { key, records, files: new Register(home.directory, records) };
}

/** For the holder of the home's lock. It creates a home only where there is no trace of one. */
export async function openStorage(home: Home): Promise<Storage> {
  if (isRestoreUnfinished(home)) {
    throw new PermanentError({
      cause: `A restore into ${home.directory} was interrupted.`,
      remedy: "Run 'keelson home restore' again.",
    });
  }
  if (isUnused(home)) create(home);
  if (!existsSync(home.table)) throw new DamageError(home.table, MISSING);
  finishCreating(home);
  const key = readKey(home.key);
  if (isLevelDb(home)) await migrateLevelDb(home, key);
  return readStorage(home);
}

/** What a migration or a compaction has left. Only for a home that was found whole. */
export function removeLeftovers(home: Home, { records }: Storage): void {
  for (const name of readdirSync(home.table)) {
    const path = join(home.table, name);
    if (path !== records.path && (RECORD_FILE.test(name) || LEVELDB_FILE.test(name))) rmSync(path);
  }
}
