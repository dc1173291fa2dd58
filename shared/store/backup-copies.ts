import pMap from 'p-map';
import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { storedForm } from '../format/forms.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';
import type { Blobs } from './vault.ts';

/** As base64, one part fits into a script's output. Stored copies depend on it. */
export const PART_BYTES = 2 * 1024 * 1024;
export const COPIES_KEPT = 3;
/** Far longer than one part takes. */
const ABANDONED_MS = 30 * 60 * 1000;

/** A file on a host, as it was listed. */
const originalSchema = z.object({
  name: z.string(),
  host: z.string(),
  savedAt: z.string(),
  bytes: z.number(),
});
export type Original = z.infer<typeof originalSchema>;

const copySchema = originalSchema.extend({
  id: z.string(),
  /** It is `whole` only once it has been read back and checked. */
  state: z.enum(['partial', 'whole', 'discarded']),
  storedParts: z.number(),
  /** These two are by the home's clock, in milliseconds since 1970. */
  begunAt: z.number(),
  touchedAt: z.number(),
});
export type BackupCopy = z.infer<typeof copySchema>;

const COPY = storedForm('backupCopy', copySchema);

const IS_PARTIAL: Condition = { expression: '#state = :partial', values: { ':partial': 'partial' } };
const EXISTS: Condition = { expression: 'attribute_exists(#pk)' };
const IS_KEPT: Condition = {
  expression: 'attribute_exists(#pk) AND #state <> :discarded',
  values: { ':discarded': 'discarded' },
};

export function partCount({ bytes }: Original): number {
  return Math.ceil(bytes / PART_BYTES);
}

/**
 * The backups of one cluster that the home holds, as they are on the hosts and so encrypted. Each is an item and a blob
 * for each part. The item is written first and deleted last, so no blob is ever lost sight of. It needs no lock.
 */
export class BackupCopies {
  private readonly pk: string;

  constructor(
    private readonly table: Table,
    private readonly blobs: Blobs,
    private readonly clusterId: string,
  ) {
    this.pk = `COPIES#${clusterId}`;
  }

  /** Those that can be restored, newest first. */
  async whole(): Promise<BackupCopy[]> {
    return (await this.all()).filter(({ state }) => state === 'whole');
  }

  /** Returns the copy of that very file, however far it has come. */
  async begin(original: Original): Promise<BackupCopy> {
    const { name, host, savedAt, bytes } = original;
    const id = sha256(JSON.stringify([name, host, savedAt, bytes])).slice(0, 32);
    const existing = (await this.all()).find((copy) => copy.id === id);
    if (existing && existing.state !== 'discarded') return existing;
    if (existing) await this.discard(existing);
    const now = Date.now();
    const copy: BackupCopy = {
      ...original,
      id,
      state: 'partial',
      storedParts: 0,
      begunAt: now,
      touchedAt: now,
    };
    return (await this.table.put(this.keyOf(copy), copy, ABSENT)) ? copy : this.begin(original);
  }

  /** False if the copy has been discarded meanwhile. */
  async putPart(copy: BackupCopy, index: number, content: Uint8Array): Promise<boolean> {
    await this.blobs.put(this.blobOf(copy, index), content);
    const progress = { storedParts: index + 1, touchedAt: Date.now() };
    if (await this.table.update(this.keyOf(copy), progress, IS_KEPT)) return true;
    await this.blobs.delete(this.blobOf(copy, index));
    return false;
  }

  async part(copy: BackupCopy, index: number): Promise<Buffer> {
    return Buffer.from(await this.blobs.get(this.blobOf(copy, index)));
  }

  /** False if the copy has been discarded meanwhile. */
  markWhole(copy: BackupCopy): Promise<boolean> {
    return this.table.update(this.keyOf(copy), { state: 'whole' }, IS_KEPT);
  }

  /** Leaves it alone if another run has finished it. */
  giveUp(copy: BackupCopy): Promise<void> {
    return this.discard(copy, IS_PARTIAL);
  }

  /** Keeps the newest few whole copies, one to a name, and those that are still being made. */
  async prune(nowMs: number): Promise<void> {
    const all = await this.all();
    const whole = all.filter(({ state }) => state === 'whole');
    const kept = whole
      .filter((copy) => whole.find(({ name }) => name === copy.name) === copy)
      .slice(0, COPIES_KEPT);
    for (const copy of all) {
      if (copy.state !== 'partial' && !kept.includes(copy)) await this.discard(copy);
      else if (copy.state === 'partial' && nowMs - copy.touchedAt > ABANDONED_MS) await this.giveUp(copy);
    }
  }

  async deleteAll(): Promise<void> {
    for (const copy of await this.all()) await this.discard(copy);
  }

  private async all(): Promise<BackupCopy[]> {
    return (await this.table.all({ pk: this.pk }, COPY)).sort((a, b) => b.savedAt.localeCompare(a.savedAt));
  }

  private async discard(copy: BackupCopy, condition = EXISTS): Promise<void> {
    if (!(await this.table.update(this.keyOf(copy), { state: 'discarded' }, condition))) return;
    const names = Array.from({ length: partCount(copy) }, (_, index) => this.blobOf(copy, index));
    await pMap(names, (name) => this.blobs.delete(name), { concurrency: 16 });
    await this.table.delete(this.keyOf(copy));
  }

  private keyOf({ id }: BackupCopy): Key {
    return { pk: this.pk, sk: id };
  }

  private blobOf({ id }: BackupCopy, index: number): string {
    return `snapshots/${this.clusterId}/${id}/${index}`;
  }
}
