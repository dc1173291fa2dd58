import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const FOLDERS = ['agent', 'cli', 'console', 'functions', 'infra', 'scripts', 'shared', 'workflows'];

/**
 * @param {string[]} paths
 * @returns {string}
 */
export function digestOf(paths) {
  const hash = createHash('sha256');
  for (const path of paths) hash.update(path).update(readFileSync(path));
  return hash.digest('hex').slice(0, 16);
}

/**
 * Changes whenever a build would.
 * @returns {string}
 */
export function sourceDigest() {
  const files = FOLDERS.flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return digestOf(['package.json', 'package-lock.json', 'index.ts', ...files.sort()]);
}
