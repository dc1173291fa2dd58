import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { decrypt, encrypt } from '../../shared/base/cipher.ts';
import type { Blobs, DataKeys } from '../../shared/store/vault.ts';
import { type FileRegister, NO_REGISTER, sumOf } from './interpreter/store/files.ts';
import { explained } from './storage/faults.ts';

async function syncPath(path: string): Promise<void> {
  const handle = await open(path);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function writeDurably(path: string, content: Uint8Array, mode = 0o600): Promise<void> {
  const created = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  if (created) await syncPath(dirname(created));
  await writeFile(`${path}.new`, content, { mode, flush: true }).catch(async (error: unknown) => {
    await rm(`${path}.new`, { force: true });
    throw error;
  });
  await rename(`${path}.new`, path);
  await syncPath(dirname(path));
}

/** For a file that is written whole. One of that name is replaced. */
export async function writeRegistered(files: FileRegister, path: string, content: Uint8Array): Promise<void> {
  try {
    files.forget([path]);
    await writeDurably(path, content);
    files.note(path, sumOf(content));
  } catch (error) {
    throw explained(error, dirname(path));
  }
}

/** What KMS does on AWS, with the home's key. */
export function dataKeysOf(master: Buffer): DataKeys {
  return {
    generate: async (context) => {
      const key = randomBytes(32);
      return { key, wrapped: encrypt(master, key, context) };
    },
    unwrap: async (wrapped, context) => decrypt(master, wrapped, context),
  };
}

export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** 0 for a file that is not there. */
export function modifiedAt(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export function blobPath(directory: string, name: string): string {
  return join(directory, encodeURIComponent(name));
}

/** What S3 does on AWS. */
export function blobDirectory(directory: string, files: FileRegister = NO_REGISTER): Blobs {
  return {
    put: (name, content) => writeRegistered(files, blobPath(directory, name), content),
    get: async (name) => files.read(blobPath(directory, name)),
    delete: async (name) => {
      try {
        files.forget([blobPath(directory, name)]);
      } catch (error) {
        throw explained(error, directory);
      }
      await rm(blobPath(directory, name), { force: true });
    },
    async *list() {
      for (const path of files.pathsIn(directory))
        yield { name: decodeURIComponent(basename(path)), storedAt: modifiedAt(path) };
    },
  };
}
