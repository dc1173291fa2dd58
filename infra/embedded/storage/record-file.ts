// A record is a checksum of the rest of it, three lengths, a time of expiry, and its partition, key and value.
import { fstatSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Head } from './head.ts';

const HEADER_BYTES = 16;
const CHUNK_BYTES = 4 * 1024 * 1024;
const LAST_SECOND = 2 ** 32 - 1;

export const RECORD_FILE = /^records-\d+$/;

export interface StoredRecord {
  partition: string;
  key: string;
  /** Empty for a deletion. */
  value: Buffer;
  /** In seconds since 1970, or 0 for never. */
  expires: number;
}

export function recordsPath(table: string, { edition }: Pick<Head, 'edition'>): string {
  return join(table, `records-${edition}`);
}

/** Starts each checksum, so that no record of another home or edition passes for one of this file. */
export function seedOf({ edition, keyDigest }: Omit<Head, 'length'>): number {
  return crc32(`${keyDigest} ${edition}`);
}

export function encodeRecord({ partition, key, value, expires }: StoredRecord, seed: number): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(HEADER_BYTES), Buffer.from(partition + key), value]);
  if (bytes.length > CHUNK_BYTES)
    throw new Error(`A record of ${bytes.length} bytes could not be read again.`);
  bytes.writeUInt32LE(bytes.length, 4);
  bytes.writeUInt16LE(Buffer.byteLength(partition), 8);
  bytes.writeUInt16LE(Buffer.byteLength(key), 10);
  bytes.writeUInt32LE(Math.min(Math.max(Math.ceil(expires), 0), LAST_SECOND), 12);
  bytes.writeUInt32LE(crc32(bytes.subarray(4), seed));
  return bytes;
}

/** Undefined unless `bytes` are one whole record. */
export function decodeRecord(bytes: Buffer, seed: number): StoredRecord | undefined {
  if (bytes.length < HEADER_BYTES || bytes.readUInt32LE() !== crc32(bytes.subarray(4), seed))
    return undefined;
  const keyAt = HEADER_BYTES + bytes.readUInt16LE(8);
  const valueAt = keyAt + bytes.readUInt16LE(10);
  return {
    partition: bytes.toString('utf8', HEADER_BYTES, keyAt),
    key: bytes.toString('utf8', keyAt, valueAt),
    value: bytes.subarray(valueAt),
    expires: bytes.readUInt32LE(12),
  };
}

/** Fewer bytes where the file ends. */
export function readAt(file: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, offset));
}

export function writeAt(file: number, offset: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done, undefined, offset + done);
}

/** Visits the records up to the first that is not whole, and returns where that is. */
export function scanRecords(
  file: number,
  seed: number,
  visit: (record: StoredRecord, offset: number, length: number) => void,
): number {
  const { size } = fstatSync(file);
  let chunk: Buffer = Buffer.alloc(0);
  let chunkAt = 0;
  let offset = 0;
  const load = (length: number): boolean => {
    if (offset + length > size) return false;
    if (offset + length > chunkAt + chunk.length) {
      chunk = readAt(file, offset, Math.min(Math.max(length, CHUNK_BYTES), size - offset));
      chunkAt = offset;
    }
    return true;
  };
  while (load(HEADER_BYTES)) {
    const length = chunk.readUInt32LE(offset - chunkAt + 4);
    const isThere = length <= CHUNK_BYTES && load(length);
    const record = isThere && decodeRecord(chunk.subarray(offset - chunkAt, offset - chunkAt + length), seed);
    if (!record) break;
    visit(record, offset, length);
    offset += length;
  }
  return offset;
}

/** Fills a new file, in few writes. */
export class RecordWriter {
  length = 0;
  private written = 0;
  private waiting: Buffer[] = [];

  constructor(
    private readonly file: number,
    private readonly seed: number,
  ) {}

  add(record: StoredRecord): void {
    const bytes = encodeRecord(record, this.seed);
    this.waiting.push(bytes);
    this.length += bytes.length;
    if (this.length - this.written > CHUNK_BYTES) this.drain();
  }

  drain(): void {
    writeAt(this.file, this.written, Buffer.concat(this.waiting));
    this.written = this.length;
    this.waiting = [];
  }
}
