import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Blobs, type DataKeys, decrypt, encrypt } from '../../shared/store/vault.ts';
import type { Home } from './home.ts';

export async function syncPath(path: string): Promise<void> {
  const handle = await open(path);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function writeDurably(path: string, content: Uint8Array, mode = 0o600): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(`${path}.new`, content, { mode, flush: true });
  await rename(`${path}.new`, path);
  await syncPath(dirname(path));
}

/** What KMS does on AWS, with a key in a file. */
export async function openKeyFile(home: Home): Promise<DataKeys> {
  if (!existsSync(home.key)) {
    if (existsSync(home.table))
      throw new Error(`${home.key} is missing, and the state cannot be read without it. Restore it.`);
    await writeDurably(home.key, randomBytes(32));
  }
  const master = await readFile(home.key);
  return {
    generate: async (context) => {
      const key = randomBytes(32);
      return { key, wrapped: encrypt(master, key, context) };
    },
    unwrap: async (wrapped, context) => decrypt(master, wrapped, context),
  };
}

/** What S3 does on AWS. */
export function blobDirectory(directory: string): Blobs {
  const pathOf = (name: string): string => join(directory, encodeURIComponent(name));
  return {
    put: (name, content) => writeDurably(pathOf(name), content),
    get: (name) => readFile(pathOf(name)),
    delete: (name) => rm(pathOf(name), { force: true }),
  };
}
