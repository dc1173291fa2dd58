import { randomBytes, randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Home } from '../home.ts';

const PROBE_BYTES = 64 * 1024;

/** Rejects as a write to the home would. Asking for the free space would miss quotas and reserved blocks. */
export async function probeRoom(home: Home): Promise<void> {
  const path = join(home.sockets, `probe-${randomUUID()}`);
  try {
    await writeFile(path, randomBytes(PROBE_BYTES), { flush: true });
  } finally {
    await rm(path, { force: true });
  }
}
