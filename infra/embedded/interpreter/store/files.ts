import { closeSync, fsyncSync, openSync, readFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';

export function withFile<Result>(
  path: string,
  flags: string | number,
  use: (descriptor: number) => Result,
): Result {
  const descriptor = openSync(path, flags, 0o600);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Makes a new or renamed entry survive a power cut. */
export function syncDirectory(path: string): void {
  // Windows cannot sync a directory.
  if (process.platform !== 'win32') withFile(path, 'r', fsyncSync);
}

export interface FileSum {
  size: number;
  crc: number;
  /** More may have been appended since. */
  grows?: boolean;
}

/** Of `bytes`, or of a file to which they were appended. */
export function sumOf(bytes: Uint8Array, before: FileSum = { size: 0, crc: 0 }): FileSum {
  return { size: before.size + bytes.length, crc: crc32(bytes, before.crc) };
}

/**
 * Remembers files, so that one which is lost or changed is noticed. It may know less than the disk and never more:
 * a file is noted after it was synced, and forgotten before it is moved or deleted.
 */
export interface FileRegister {
  has(path: string): boolean;
  pathsIn(folder: string): string[];
  note(path: string, sum: FileSum): void;
  /** Returns once a power cut could not undo it. */
  forget(paths: string[]): void;
  /** Throws if the file is not as it was noted. */
  read(path: string): Buffer;
}

/** For files outside a home. */
export const NO_REGISTER: FileRegister = {
  has: () => false,
  pathsIn: () => [],
  note: () => {},
  forget: () => {},
  read: (path) => readFileSync(path),
};
