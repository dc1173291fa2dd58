import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { stringify } from 'yaml';
import { run } from '../../infra/lab/run.ts';

/** By path. An object is written as YAML, and null deletes. */
export type Files = Record<string, string | object | null>;

export async function writeFiles(directory: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    await mkdir(dirname(path), { recursive: true });
    if (content === null) await rm(path);
    else
      await writeFile(
        path,
        typeof content === 'string' || Buffer.isBuffer(content) ? content : stringify(content),
      );
  }
}

/** The files as a gzipped tar. */
export async function archiveOf(files: Files): Promise<Buffer> {
  const stage = await mkdtemp(join(tmpdir(), 'keelson-archive-'));
  try {
    await writeFiles(join(stage, 'root'), files);
    const args = ['-C', join(stage, 'root'), '-czf', join(stage, 'archive'), ...Object.keys(files)];
    await run('pack an archive', { file: 'tar', args });
    return await readFile(join(stage, 'archive'));
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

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
