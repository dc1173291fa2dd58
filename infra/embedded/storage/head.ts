// `table/CURRENT` says which file holds the records, and how much of it was acknowledged. LevelDB takes the line
// for the name of a file that it cannot find, which is what stops a Keelson that still uses LevelDB.
import { constants, fdatasyncSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { PermanentError } from '../../../shared/base/errors.ts';
import { withFile } from '../interpreter/store/files.ts';
import { ALTERED, DamageError, readRequired } from './faults.ts';

/** Raise it when the line, the records or the other files of a home change shape. LevelDB was 1. */
const LAYOUT = 2;
const LINE = /^(written-by-a-newer-keelson (\d+) (.*)) ([0-9a-f]{8})\n$/;

export interface Head {
  /** Numbers the file of records. Each compaction writes the next. */
  edition: number;
  length: number;
  /** Tells the home's key from any other. */
  keyDigest: string;
}

export function headPath(table: string): string {
  return join(table, 'CURRENT');
}

function checksumOf(text: string): string {
  return crc32(text).toString(16).padStart(8, '0');
}

export function formatHead({ edition, length, keyDigest }: Head): string {
  const numbers = [edition, length].map((number) => String(number).padStart(15, '0'));
  const text = ['written-by-a-newer-keelson', LAYOUT, ...numbers, keyDigest].join(' ');
  return `${text} ${checksumOf(text)}\n`;
}

export function readHead(table: string): Head {
  const path = headPath(table);
  const line = readRequired(path).toString('latin1');
  const [, text = '', layout, fields = '', checksum] = LINE.exec(line) ?? [];
  if (checksum !== checksumOf(text)) throw new DamageError(path, line ? ALTERED : 'is empty');
  if (Number(layout) > LAYOUT)
    throw new PermanentError({
      cause: `${table} was written by a newer Keelson.`,
      remedy: 'Upgrade Keelson.',
    });
  const [edition, length, keyDigest = ''] = fields.split(' ');
  return { edition: Number(edition), length: Number(length), keyDigest };
}

/** In place, which needs no room on the disk. The line has one length and lies in one sector, so it cannot be torn. */
export function writeHead(table: string, head: Head, { sync }: { sync: boolean }): void {
  withFile(headPath(table), constants.O_WRONLY | constants.O_CREAT, (file) => {
    writeSync(file, formatHead(head), 0);
    if (sync) fdatasyncSync(file);
  });
}
