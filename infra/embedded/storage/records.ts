import {
  closeSync,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  rmSync,
  statSync,
} from 'node:fs';
import { promisify } from 'node:util';
import { syncDirectory } from '../interpreter/store/files.ts';
import { ALTERED, cutShort, DamageError, required } from './faults.ts';
import { type Head, readHead, writeHead } from './head.ts';
import {
  decodeRecord,
  encodeRecord,
  RecordWriter,
  readAt,
  recordsPath,
  type StoredRecord,
  scanRecords,
  seedOf,
  writeAt,
} from './record-file.ts';
import { type Place, RecordIndex } from './record-index.ts';

const SETTLE_AFTER_MS = 1000;
/** The file is rewritten when it holds more that is dead than alive, and at least this much. */
const MIN_DEAD_BYTES = 1024 * 1024;

/**
 * A map of maps, kept in one file that is only ever appended to.
 *
 * The head gives the length that was synced, and is written after each sync. So it may lag, but it never leads:
 * whatever is wrong before that length is damage, and whatever is wrong after it is a write that a crash tore.
 */
export class Records {
  /** Since the last write that succeeded. */
  hasFailed = false;
  private index = new RecordIndex();
  private file: number;
  private inode: number;
  private seed: number;
  private end: number;
  /** After a failed sync the system may drop these and never say so again, so they are kept to be written once more. */
  private unsynced: { offset: number; bytes: Buffer }[] = [];
  private mustRewrite = false;
  private syncing?: Promise<void>;
  private settling?: NodeJS.Timeout;
  private compactFrom = 0;
  private isClosed = false;

  /** Checks every byte, and changes none. */
  constructor(
    private readonly table: string,
    private head: Head = readHead(table),
  ) {
    this.file = required(this.path, (path) => openSync(path, 'r+'));
    this.seed = seedOf(head);
    const now = Date.now();
    try {
      const { size, ino } = fstatSync(this.file);
      if (size < head.length) throw new DamageError(this.path, cutShort(size, head.length));
      this.inode = ino;
      this.end = required(this.path, () =>
        scanRecords(this.file, this.seed, (record, offset, length) =>
          this.index.add(record, offset, length, now),
        ),
      );
      if (this.end < head.length) throw new DamageError(this.path, `${ALTERED}, from byte ${this.end}`);
    } catch (error) {
      closeSync(this.file);
      throw error;
    }
  }

  get path(): string {
    return recordsPath(this.table, this.head);
  }

  /** What a copy of the file as it is now would have for its head. */
  get state(): Head {
    return { ...this.head, length: this.end };
  }

  partitions(): string[] {
    return [...this.index.partitions.keys()];
  }

  keys(partition: string): string[] {
    return [...(this.index.partitions.get(partition)?.keys() ?? [])];
  }

  has(partition: string, key: string): boolean {
    return this.index.partitions.get(partition)?.has(key) ?? false;
  }

  get(partition: string, key: string): unknown {
    const place = this.index.partitions.get(partition)?.get(key);
    return place && JSON.parse(this.read(place).value.toString());
  }

  /** It outlives this process at once, and a power cut after the next sync, which is within a second. */
  put(partition: string, key: string, value: object, expires = 0): void {
    this.append({ partition, key, value: Buffer.from(JSON.stringify(value)), expires });
  }

  delete(partition: string, key: string): void {
    if (this.has(partition, key)) this.append({ partition, key, value: Buffer.alloc(0), expires: 0 });
  }

  /** Returns once all that was written before would survive a power cut. Callers that overlap share one sync. */
  async sync(): Promise<void> {
    const { edition, length } = this.state;
    while (this.head.edition === edition && this.head.length < length) {
      this.syncing ??= this.syncOnce().finally(() => {
        this.syncing = undefined;
        this.compactIfWasteful();
      });
      await this.syncing;
    }
  }

  /** The same, for a caller that cannot wait for a promise. */
  syncNow(): void {
    if (this.head.length === this.end) return;
    const length = this.prepareSync();
    try {
      fdatasyncSync(this.file);
    } catch (error) {
      throw this.syncFailure(error);
    }
    this.acknowledge(length);
  }

  /** Also syncs the head. It is for a quiet moment and for the last, when there is no caller to tell of a failure. */
  settle(): void {
    if (!this.settling) return;
    clearTimeout(this.settling);
    this.settling = undefined;
    try {
      this.syncNow();
      writeHead(this.table, this.head, { sync: true });
    } catch {
      this.hasFailed = true;
    }
  }

  /** Forgets what has expired, and gives its room back if that is worth a rewrite. */
  expire(): void {
    this.index.dropExpired(Date.now());
    this.compactFrom = 0;
    this.compactIfWasteful();
  }

  async close(): Promise<void> {
    await this.syncing?.catch(() => {});
    this.settle();
    this.isClosed = true;
    closeSync(this.file);
  }

  private read({ offset, length }: Place): StoredRecord {
    this.checkOpen();
    const record = decodeRecord(
      required(this.path, () => readAt(this.file, offset, length)),
      this.seed,
    );
    if (!record) throw new DamageError(this.path, `${ALTERED}, from byte ${offset}`);
    return record;
  }

  /** The descriptor's number may be another file's by now. */
  private checkOpen(): void {
    if (this.isClosed) throw new Error('The table is closed.');
  }

  private append(record: StoredRecord): void {
    this.checkOpen();
    // A write to a file that was deleted would succeed, and be lost.
    const { size, ino } = required(this.path, (path) => statSync(path));
    if (ino !== this.inode) throw new DamageError(this.path, 'was replaced while the engine ran');
    if (size < this.end) throw new DamageError(this.path, cutShort(size, this.end));
    const bytes = encodeRecord(record, this.seed);
    this.hasFailed = true;
    if (size > this.end) ftruncateSync(this.file, this.end);
    writeAt(this.file, this.end, bytes);
    this.hasFailed = false;
    this.unsynced.push({ offset: this.end, bytes });
    this.index.add(record, this.end, bytes.length, Date.now());
    this.end += bytes.length;
    this.settling ??= setTimeout(() => this.settle(), SETTLE_AFTER_MS).unref();
  }

  private prepareSync(): number {
    this.checkOpen();
    if (this.mustRewrite) for (const { offset, bytes } of this.unsynced) writeAt(this.file, offset, bytes);
    this.mustRewrite = false;
    return this.end;
  }

  private async syncOnce(): Promise<void> {
    const length = this.prepareSync();
    await promisify(fdatasync)(this.file).catch((error: unknown) => {
      throw this.syncFailure(error);
    });
    this.acknowledge(length);
  }

  private syncFailure(error: unknown): unknown {
    this.mustRewrite = true;
    this.hasFailed = true;
    return error;
  }

  private acknowledge(length: number): void {
    if (length <= this.head.length || this.mustRewrite) return;
    writeHead(this.table, { ...this.head, length }, { sync: false });
    this.head = { ...this.head, length };
    this.unsynced = this.unsynced.filter(({ offset }) => offset >= length);
  }

  private compactIfWasteful(): void {
    const dead = this.end - this.index.bytes;
    if (dead < Math.max(this.index.bytes, MIN_DEAD_BYTES) || this.end < this.compactFrom) return;
    if (this.syncing || this.isClosed) return;
    try {
      this.compact();
    } catch (error) {
      // The file in use is still whole. On a full disk, trying again at each write would only slow it.
      this.compactFrom = this.end + Math.max(this.index.bytes, MIN_DEAD_BYTES);
      console.error(`Could not compact ${this.path}: ${error}`);
    }
  }

  private compact(): void {
    this.syncNow();
    const next = { ...this.head, edition: this.head.edition + 1 };
    const path = recordsPath(this.table, next);
    const index = new RecordIndex();
    const file = openSync(path, 'w+', 0o600);
    const writer = new RecordWriter(file, seedOf(next));
    try {
      const now = Date.now();
      for (const places of this.index.partitions.values()) {
        for (const place of places.values()) {
          const record = this.read(place);
          index.add(record, writer.length, place.length, now);
          writer.add(record);
        }
      }
      writer.drain();
      next.length = writer.length;
      fdatasyncSync(file);
      syncDirectory(this.table);
      writeHead(this.table, next, { sync: false });
    } catch (error) {
      closeSync(file);
      rmSync(path, { force: true });
      throw error;
    }
    const previous = this.path;
    closeSync(this.file);
    this.head = next;
    this.file = file;
    this.inode = fstatSync(file).ino;
    this.seed = seedOf(next);
    this.index = index;
    this.end = next.length;
    this.compactFrom = 0;
    // Until the head is synced, a power cut would bring back the one that names the previous file.
    writeHead(this.table, next, { sync: true });
    rmSync(previous, { force: true });
  }
}
