import { dirname, join, relative } from 'node:path';
import { crc32 } from 'node:zlib';
import { z } from 'zod';
import type { FileRegister, FileSum } from '../interpreter/store/files.ts';
import { ALTERED, cutShort, DamageError, readRequired } from './faults.ts';
import type { Records } from './records.ts';

export const FILES_PARTITION = 'files';
const DISPENSABLE = { isDispensable: true };

export const sumSchema = z.object({ size: z.number(), crc: z.number(), grows: z.boolean().optional() });

/** Keeps the size and checksum of the home's other files among its records. */
export class Register implements FileRegister {
  constructor(
    private readonly directory: string,
    private readonly records: Records,
  ) {}

  paths(): string[] {
    return this.records.keys(FILES_PARTITION).map((name) => join(this.directory, name));
  }

  pathsIn(folder: string): string[] {
    return this.paths().filter((path) => dirname(path) === folder);
  }

  has(path: string): boolean {
    return this.records.has(FILES_PARTITION, this.nameOf(path));
  }

  sumOf(path: string): FileSum | undefined {
    return sumSchema.optional().parse(this.records.get(FILES_PARTITION, this.nameOf(path)));
  }

  note(path: string, sum: FileSum): void {
    this.records.put(FILES_PARTITION, this.nameOf(path), sum);
  }

  forget(paths: string[]): void {
    const known = paths.filter((path) => this.has(path));
    for (const path of known) this.records.delete(FILES_PARTITION, this.nameOf(path));
    if (known.length > 0) this.records.syncNow();
  }

  read(path: string): Buffer {
    const sum = this.sumOf(path);
    const content = readRequired(path, { isDispensable: sum !== undefined });
    if (sum) checkContent(path, content, sum);
    return content;
  }

  private nameOf(path: string): string {
    return relative(this.directory, path);
  }
}

export function checkContent(path: string, content: Buffer, { size, crc, grows }: FileSum): void {
  if (content.length < size) throw new DamageError(path, cutShort(content.length, size), DISPENSABLE);
  if ((content.length > size && !grows) || crc32(content.subarray(0, size)) !== crc)
    throw new DamageError(path, ALTERED, DISPENSABLE);
}
