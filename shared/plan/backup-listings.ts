// Joins what the hosts, S3 and the home hold into one list.

import { type Snapshot, snapshotNameSchema } from '../contract/snapshots.ts';
import type { Original } from '../store/backup-copies.ts';

export interface Listing {
  /** Absent for S3's. */
  host?: string;
  /** Each has a file's time, size and name. */
  lines: string[];
}

/** A restore saved it, from the data that someone wanted to be rid of. */
export function isSetAside({ name }: Pick<Snapshot, 'name'>): boolean {
  return name.startsWith('before-restore-');
}

/** Newest first. Files that are no backups are left out. */
export function mergeListings(listings: Listing[], copies: Original[] = []): Snapshot[] {
  const byName = new Map<string, Snapshot>();
  const timeOnHost = new Map<string, string>();
  for (const { host, lines } of listings) {
    for (const line of lines) {
      const [, time = '', bytes, file] = /^(\S+) (\d+) (.+)\.backup$/.exec(line) ?? [];
      const name = snapshotNameSchema.safeParse(file).data;
      if (!name || Number.isNaN(Date.parse(time))) continue;
      const savedAt = new Date(time).toISOString();
      const snapshot = byName.get(name) ?? {
        name,
        savedAt,
        bytes: Number(bytes),
        hosts: [],
        inS3: false,
        inHome: false,
      };
      byName.set(
        name,
        host ? { ...snapshot, hosts: [...snapshot.hosts, host] } : { ...snapshot, inS3: true },
      );
      if (host) timeOnHost.set(`${host} ${name}`, savedAt);
    }
  }
  const snapshots = [...byName.values()];
  for (const { name, host, savedAt, bytes } of copies) {
    const namesake = byName.get(name);
    // `generation-N-latest` is written over, and the home may have only an earlier one.
    const isSame = (timeOnHost.get(`${host} ${name}`) ?? savedAt) === savedAt;
    if (namesake && isSame) namesake.inHome = true;
    else snapshots.push({ name, savedAt, bytes, hosts: [], inS3: false, inHome: true });
  }
  return snapshots.sort((a, b) => b.savedAt.localeCompare(a.savedAt));
}
