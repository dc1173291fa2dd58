import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';

/** Formats it as Biome would, and compares it with the committed file, which `--update` rewrites. */
export async function expectFile(path: string, input: string): Promise<void> {
  const format = ['format', `--stdin-file-path=${path}`];
  const formatted = execFileSync('node_modules/.bin/biome', format, { input, encoding: 'utf8' });
  await expect(formatted).toMatchFileSnapshot(`../../${path}`);
}
