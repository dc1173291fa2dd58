import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';

/** Unpacks a .tar.gz with the real tar, and gives each file's text by its path within the top folder. */
export function unpack(content): Record<string, string> {
  const directory = mkdtempSync(join(tmpdir(), 'keelson-'));
  execFileSync('tar', ['-xz', '--strip-components=1', '-C', directory], { input: content });
  const paths = readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const files = Object.fromEntries(
    paths.map((path) => [relative(directory, path), readFileSync(path, 'utf8')]),
  );
  rmSync(directory, { recursive: true });
  return files;
}
