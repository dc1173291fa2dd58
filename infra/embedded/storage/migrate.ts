// Earlier releases kept the table in a LevelDB. It is checked, and then read from a copy, so that a home which is
// refused is exactly as it was.
import { createDecipheriv, createPrivateKey, X509Certificate } from 'node:crypto';
import {
  closeSync,
  copyFileSync,
  existsSync,
  fdatasyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, join, relative } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { decrypt, NONCE_BYTES, type SealContext } from '../../../shared/base/cipher.ts';
import { keyPairSchema } from '../../../shared/pki/certificates.ts';
import { runOfInput } from '../../../shared/store/workflows.ts';
import { blobPath, namesIn } from '../files.ts';
import type { Home } from '../home.ts';
import { sumOf, syncDirectory } from '../interpreter/store/files.ts';
import { Journal } from '../interpreter/store/journal.ts';
import { ALTERED, DamageError, readRequired } from './faults.ts';
import { formatHead, headPath } from './head.ts';
import { type Attribute, expiryOf, type Item, splitKey } from './items.ts';
import { digestOfKey, KEY_BYTES, WRONG_KEY } from './key.ts';
import { checkLevelDb } from './leveldb-check.ts';
import { RECORD_FILE, RecordWriter, recordsPath, seedOf } from './record-file.ts';
import { FILES_PARTITION } from './register.ts';

const ITEM_PREFIX = 'item-keelson~';
const GZIP_START = Buffer.from([0x1f, 0x8b, 8, 0]);
const FINISHED_JOURNAL = /-(\d+)\.jsonl$/;

/** Decrypts a start without its tag, for which the context would be needed. */
function peek(key: Buffer, sealed: string, length: number): Buffer {
  const bytes = Buffer.from(sealed, 'base64');
  const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE_BYTES));
  return decipher.update(bytes.subarray(NONCE_BYTES, NONCE_BYTES + length));
}

function* sealedIn({ M, L }: Attribute): Generator<{ wrappedKey: string; data?: string; blob?: string }> {
  if (M?.wrappedKey?.S) yield { wrappedKey: M.wrappedKey.S, data: M.data?.S, blob: M.blob?.S };
  for (const inner of L ?? Object.values(M ?? {})) if (inner) yield* sealedIn(inner);
}

/** What the items say about the home's other files, and those about the items. */
class Survey {
  private readonly runs = new Map<string, string | undefined>();
  private readonly blobs = new Map<string, string>();
  /** Whether the key opened any. What expires may have been sealed since a wrong key was put in place. */
  private readonly opened: { lasting?: boolean; expiring?: boolean } = {};
  private hasAgents = false;

  constructor(
    private readonly home: Home,
    private readonly key: Buffer,
  ) {}

  add(item: Item): void {
    if (item.pk?.S?.startsWith('RUNS#')) this.runs.set(`${item.pk.S}/${item.sk?.S}`, item.status?.S);
    if (item.pk?.S === 'CLUSTERS' && item.agent?.M?.listen && !item.exportedAt) this.hasAgents = true;
    const kind = expiryOf(item) ? 'expiring' : 'lasting';
    for (const { wrappedKey, data, blob } of sealedIn({ M: item })) {
      if (blob) this.blobs.set(blob, wrappedKey);
      if (!data || this.opened[kind]) continue;
      this.opened[kind] = peek(peek(this.key, wrappedKey, KEY_BYTES), data, GZIP_START.length).equals(
        GZIP_START,
      );
    }
  }

  /** Returns the files that it found whole. */
  check(newestLog: string): string[] {
    if ((this.opened.lasting ?? this.opened.expiring) === false)
      throw new DamageError(this.home.key, WRONG_KEY);
    this.checkRuns(newestLog);
    const blobs = [...this.blobs].map(([name, wrappedKey]) => this.checkBlob(name, wrappedKey));
    return this.hasAgents || existsSync(this.home.agentIdentity) ? [...blobs, this.checkIdentity()] : blobs;
  }

  /** A log that ends between two records looks whole. But a journal was only written once its run was synced. */
  private checkRuns(newestLog: string): void {
    const statusOf = ({ cluster, id }: { cluster: string; id: string }): string | undefined =>
      this.runs.get(`RUNS#${cluster}/${id}`);
    const lost = (journal: Journal): DamageError =>
      new DamageError(newestLog, `has lost its end: it lacks what ${journal.path} says was stored`);
    const [open = '', finished = ''] = ['open', 'finished'].map((name) => join(this.home.executions, name));
    for (const name of namesIn(open).filter((each) => each.endsWith('.jsonl'))) {
      const journal = Journal.read(join(open, name));
      if (journal.damaged) throw new DamageError(journal.path, 'is damaged before its last line');
      const run = runOfInput(journal.origin.input);
      if (run && !statusOf(run)) throw lost(journal);
    }
    const endOf = (name: string): number => Number(FINISHED_JOURNAL.exec(name)?.[1] ?? 0);
    for (const name of namesIn(finished)
      .filter(endOf)
      .sort((a, b) => endOf(b) - endOf(a))) {
      const journal = Journal.read(join(finished, name));
      const run = runOfInput(journal.origin.input);
      if (!run) continue;
      if ((statusOf(run) ?? 'RUNNING') === 'RUNNING') throw lost(journal);
      return;
    }
  }

  private checkBlob(name: string, wrappedKey: string): string {
    const path = blobPath(this.home.blobs, name);
    const content = readRequired(path);
    const parts = name.split('/');
    const context = { cluster: parts.slice(0, -2).join('/'), purpose: parts.at(-2) } as SealContext;
    try {
      decrypt(peek(this.key, wrappedKey, KEY_BYTES), content, context);
    } catch {
      throw new DamageError(path, ALTERED);
    }
    return path;
  }

  private checkIdentity(): string {
    const path = this.home.agentIdentity;
    const text = readRequired(path).toString();
    try {
      const pair = keyPairSchema.parse(JSON.parse(text));
      const certificate = new X509Certificate(pair.certificate);
      if (
        certificate.verify(certificate.publicKey) &&
        certificate.checkPrivateKey(createPrivateKey(pair.key))
      )
        return path;
    } catch {}
    throw new DamageError(path, 'is damaged: it does not hold a certificate and its key');
  }
}

async function* itemsIn(files: string[], scratch: string): AsyncGenerator<[key: string, value: Buffer]> {
  rmSync(scratch, { recursive: true, force: true });
  mkdirSync(scratch, { mode: 0o700 });
  try {
    for (const file of files) copyFileSync(file, join(scratch, basename(file)));
    const copy = new ClassicLevel<string, Buffer>(scratch, {
      createIfMissing: false,
      valueEncoding: 'buffer',
    });
    await copy.open();
    try {
      for await (const [key, value] of copy.iterator({ gt: ITEM_PREFIX, lt: `${ITEM_PREFIX}~` }))
        yield [key.slice(ITEM_PREFIX.length), value];
    } finally {
      await copy.close();
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Replacing `CURRENT` is the one step that changes hands. Until then, an earlier release still opens the home whole. */
export async function migrateLevelDb(home: Home, key: Buffer): Promise<void> {
  const draft = `${headPath(home.table)}.new`;
  const earlier = readdirSync(home.table).find((name) => RECORD_FILE.test(name));
  // Only a migration that was interrupted leaves records beside LevelDB's `CURRENT`, and it leaves its draft too.
  if (earlier && !existsSync(draft))
    throw new DamageError(
      headPath(home.table),
      `is an earlier Keelson's, and not the one that goes with ${earlier}`,
    );
  const files = checkLevelDb(home.table);

  const head = { edition: 1, keyDigest: digestOfKey(key) };
  const path = recordsPath(home.table, head);
  writeFileSync(draft, '', { mode: 0o600 });
  syncDirectory(home.table);
  const file = openSync(path, 'w', 0o600);
  try {
    const writer = new RecordWriter(file, seedOf(head));
    const survey = new Survey(home, key);
    for await (const [itemKey, value] of itemsIn(files, join(home.sockets, 'migration'))) {
      const item: Item = JSON.parse(value.toString());
      const [partition, sortKey] = splitKey(itemKey);
      survey.add(item);
      writer.add({ partition, key: sortKey, value, expires: expiryOf(item) });
    }
    for (const whole of survey.check(files.at(-1) ?? home.table)) {
      const value = Buffer.from(JSON.stringify(sumOf(readRequired(whole))));
      writer.add({ partition: FILES_PARTITION, key: relative(home.directory, whole), value, expires: 0 });
    }
    writer.drain();
    fdatasyncSync(file);
    writeFileSync(draft, formatHead({ ...head, length: writer.length }), { flush: true });
    syncDirectory(home.table);
  } catch (error) {
    rmSync(path);
    rmSync(draft);
    throw error;
  } finally {
    closeSync(file);
  }
  renameSync(draft, headPath(home.table));
  syncDirectory(home.table);
}
