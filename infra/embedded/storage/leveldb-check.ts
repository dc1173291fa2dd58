// LevelDB skips what it cannot read and deletes what it does not expect, and its binding has no option against that.
// So this checks a LevelDB's files by their own checksums, and only reads them.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ALTERED, cutShort, DamageError, readRequired } from './faults.ts';

export const LEVELDB_FILE = /^(\d+\.(log|ldb|sst|dbtmp)|MANIFEST-\d+|LOCK|LOG|LOG\.old)$/;
export const LEVELDB_CURRENT = /^(MANIFEST-\d+)\n$/;

const LOG_BLOCK_BYTES = 32_768;
const FRAGMENT_HEADER_BYTES = 7;
const FRAGMENT = { whole: 1, first: 2, middle: 3, last: 4 };
const SECTOR_BYTES = 512;
const FOOTER_BYTES = 48;
const TABLE_MAGIC = 0xdb4775248b80fb57n;
const BLOCK_TRAILER_BYTES = 5;

const CRC32C = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** The first end at which `isEnd` accepts the checksum, in LevelDB's masked form, of the bytes from `start`. */
function findEnd(
  bytes: Buffer,
  start: number,
  limit: number,
  isEnd: (checksum: number, end: number) => boolean,
): number | undefined {
  for (let end = start, state = -1; end < limit; ) {
    state = (CRC32C[(state ^ (bytes[end++] as number)) & 0xff] as number) ^ (state >>> 8);
    if (isEnd((((~state >>> 15) | (~state << 17)) + 0xa282ead8) >>> 0, end)) return end;
  }
  return undefined;
}

/** The whole records of a log or a manifest. */
function readLog(path: string): Buffer[] {
  const bytes = readRequired(path);
  const records: Buffer[] = [];
  let fragments: Buffer[] = [];
  for (let at = 0; at < bytes.length; ) {
    const blockEnd = at - (at % LOG_BLOCK_BYTES) + LOG_BLOCK_BYTES;
    if (blockEnd - at < FRAGMENT_HEADER_BYTES) {
      at = blockEnd;
      continue;
    }
    const body = at + FRAGMENT_HEADER_BYTES;
    const end = body + (body <= bytes.length ? bytes.readUInt16LE(at + 4) : 0);
    const stored = body <= bytes.length ? bytes.readUInt32LE(at) : undefined;
    const damage = (): DamageError => new DamageError(path, `${ALTERED}, from byte ${at}`);
    if (end > bytes.length) {
      // A fragment that is whole at another length was not torn: its length was changed.
      if (end > blockEnd || findEnd(bytes, body - 1, bytes.length, (sum) => sum === stored)) throw damage();
      // A power cut and a full disk stop a write where a sector ends, and a kill where a buffer does.
      if (bytes.length % SECTOR_BYTES === 0 || (bytes.length - at) % SECTOR_BYTES === 0) break;
      throw new DamageError(path, cutShort(bytes.length, end));
    }
    if (!findEnd(bytes, body - 1, end, (sum, here) => here === end && sum === stored)) {
      // After a power cut, a file may be longer than what reached it.
      const lastSector = Math.max(at, Math.floor((end - 1) / SECTOR_BYTES) * SECTOR_BYTES);
      if (
        bytes.length - lastSector >= FRAGMENT_HEADER_BYTES &&
        bytes.subarray(lastSector).every((byte) => !byte)
      )
        break;
      throw damage();
    }
    const type = bytes[body - 1];
    if (fragments.length > 0 !== (type === FRAGMENT.middle || type === FRAGMENT.last)) throw damage();
    fragments.push(bytes.subarray(body, end));
    if (type === FRAGMENT.whole || type === FRAGMENT.last) {
      records.push(Buffer.concat(fragments));
      fragments = [];
    }
    at = end;
  }
  return records;
}

class Fields {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  get rest(): Buffer {
    return this.bytes.subarray(this.at);
  }

  number(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  skipText(): void {
    const length = this.number();
    this.at += length;
  }
}

/** The first log that counts, and each sorted table's size by its number. */
function readManifest(path: string): { log: number; tables: Map<number, number> } {
  const tables = new Map<number, number>();
  let log: number | undefined;
  for (const edit of readLog(path)) {
    const fields = new Fields(edit);
    while (!fields.isDone) {
      const tag = fields.number();
      if (tag === 1) {
        fields.skipText();
        continue;
      }
      // Every other field starts with a number: its value, or a level.
      const first = fields.number();
      if (tag === 2) log = first;
      if (tag === 5) fields.skipText();
      if (tag === 6) tables.delete(fields.number());
      if (tag === 7) {
        tables.set(fields.number(), fields.number());
        fields.skipText();
        fields.skipText();
      }
    }
  }
  if (log === undefined) throw new DamageError(path, 'is cut short: it names no log');
  return { log, tables };
}

/** Blocks follow each other up to the footer, and each ends in its checksum. The footer locates the last two. */
function checkTable(path: string, size: number): void {
  const bytes = readRequired(path);
  if (bytes.length < size) throw new DamageError(path, cutShort(bytes.length, size));
  const footer = size - FOOTER_BYTES;
  const fields = new Fields(bytes.subarray(footer));
  const [metaAt, metaSize, indexAt, indexSize] = [1, 2, 3, 4].map(() => fields.number());
  const sizes = new Map<number | undefined, number>();
  for (let at = 0; at < footer; ) {
    // A block's last byte gives its compression, which is 0 or 1.
    const end = findEnd(
      bytes,
      at,
      footer - 4,
      (sum, here) => (bytes[here - 1] as number) < 2 && sum === bytes.readUInt32LE(here),
    );
    if (!end) throw new DamageError(path, `${ALTERED}, from byte ${at}`);
    sizes.set(at, end - 1 - at);
    at = end - 1 + BLOCK_TRAILER_BYTES;
  }
  const isIndexLast = Number(indexAt) + Number(indexSize) + BLOCK_TRAILER_BYTES === footer;
  const isLocated = sizes.get(metaAt) === metaSize && sizes.get(indexAt) === indexSize && isIndexLast;
  const isPadded = fields.rest.subarray(0, -8).every((byte) => !byte);
  if (!isLocated || !isPadded || bytes.readBigUInt64LE(size - 8) !== TABLE_MAGIC)
    throw new DamageError(path, 'is damaged in its last bytes');
}

/** Returns the files that hold the database. The newest log is the last. */
export function checkLevelDb(directory: string): string[] {
  const at = (name: string): string => join(directory, name);
  const numbered = (number: number, extension: string): string =>
    at(`${String(number).padStart(6, '0')}.${extension}`);
  const manifest = at(LEVELDB_CURRENT.exec(readRequired(at('CURRENT')).toString())?.[1] ?? '');
  const names = readdirSync(directory).sort();
  const other = names.find((name) => name.startsWith('MANIFEST-'));
  if (other && !names.map(at).includes(manifest))
    throw new DamageError(at('CURRENT'), `is damaged, or ${manifest} is missing`);

  const { log, tables } = readManifest(manifest);
  const newer = names.filter((name) => name.endsWith('.log') && Number.parseInt(name, 10) > log).map(at);
  // Log 0 is that of a database that was never opened to the end.
  const logs = [...(log > 0 ? [numbered(log, 'log')] : []), ...newer];
  const files = [...[...tables.keys()].map((number) => numbered(number, 'ldb')), ...logs];
  const absent = files.find((path) => !names.map(at).includes(path));
  if (absent) throw new DamageError(absent, `is missing, or ${manifest}, which names it, is cut short`);
  for (const [number, size] of tables) checkTable(numbered(number, 'ldb'), size);
  for (const path of logs) readLog(path);
  return [at('CURRENT'), manifest, ...files];
}
