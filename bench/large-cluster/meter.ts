import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { Services } from '../../functions/runtime/services.ts';

export interface Usage {
  /** As JSON, which is more than DynamoDB counts. */
  itemBytes: number;
  /** From the table and from blobs. */
  readBytes: number;
  descriptors: number;
  residentBytes: number;
  cpuSeconds: number;
}

const SAMPLE_EVERY_MS = 20;

function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

/** What this process uses, and what passes between it and the store. It needs Linux. */
export class Meter {
  private counts = { itemBytes: 0, readBytes: 0, descriptors: 0 };
  private cpuAtStart = process.cpuUsage();
  private sampler?: NodeJS.Timeout;

  constructor({ table, blobs }: Pick<Services, 'table' | 'blobs'>) {
    const [get, page, put] = [table.get.bind(table), table.page.bind(table), table.put.bind(table)];
    const getBlob = blobs.get;
    const noteRead = <Value>(value: Value): Value => {
      this.counts.readBytes += value instanceof Uint8Array ? value.length : sizeOf(value);
      return value;
    };
    blobs.get = (name) => getBlob(name).then(noteRead);
    table.page = (query, schema) => page(query, schema).then(noteRead);
    // An item that grew by updates is seen as it is read.
    table.get = async (key, schema) => {
      const item = await get(key, schema);
      this.noteItem({ ...key, ...item });
      return noteRead(item);
    };
    table.put = (key, item, condition) => {
      this.noteItem({ ...key, ...item });
      return put(key, item, condition);
    };
  }

  start(): void {
    this.counts = { itemBytes: 0, readBytes: 0, descriptors: 0 };
    this.cpuAtStart = process.cpuUsage();
    // Has the kernel forget this process's peak of resident memory.
    writeFileSync('/proc/self/clear_refs', '5');
    this.sampler = setInterval(() => this.sample(), SAMPLE_EVERY_MS).unref();
  }

  stop(): Usage {
    clearInterval(this.sampler);
    this.sample();
    const { user, system } = process.cpuUsage(this.cpuAtStart);
    const kibibytes = /^VmHWM:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
    return { ...this.counts, residentBytes: Number(kibibytes) * 1024, cpuSeconds: (user + system) / 1e6 };
  }

  private noteItem(item: object): void {
    this.counts.itemBytes = Math.max(this.counts.itemBytes, sizeOf(item));
  }

  private sample(): void {
    this.counts.descriptors = Math.max(this.counts.descriptors, readdirSync('/proc/self/fd').length);
  }
}

/** Peaks by their maximum, and the rest by their sum. */
export function combined(usages: Usage[]): Usage {
  const peak = (name: keyof Usage): number => Math.max(0, ...usages.map((usage) => usage[name]));
  const sum = (name: keyof Usage): number => usages.reduce((total, usage) => total + usage[name], 0);
  return {
    itemBytes: peak('itemBytes'),
    readBytes: sum('readBytes'),
    descriptors: peak('descriptors'),
    residentBytes: peak('residentBytes'),
    cpuSeconds: sum('cpuSeconds'),
  };
}
