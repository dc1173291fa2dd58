import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';

const withoutLayout = (text: string): string[] => text.replace(/-{3,}/g, '---').match(/\S+/g);

/** Formats it as Biome would, and compares it with the committed file, which `--update` rewrites. */
export async function expectFile(path: string, input: string): Promise<void> {
  const format = ['format', `--stdin-file-path=${path}`];
  const formatted = execFileSync('node_modules/.bin/biome', format, { input, encoding: 'utf8' });
  // Biome rewrites whatever it takes for markup, such as two stars in a line.
  if (path.endsWith('.md')) expect(withoutLayout(formatted)).toEqual(withoutLayout(input));
  await expect(formatted).toMatchFileSnapshot(`../../${path}`);
}
