import { rename, rm, writeFile } from 'node:fs/promises';

/** By renaming, so that the key is never in a file with someone else's mode. */
export async function writePrivately(path: string, content: string | Uint8Array): Promise<void> {
  await rm(`${path}.new`, { force: true });
  await writeFile(`${path}.new`, content, { mode: 0o600, flag: 'wx' });
  await rename(`${path}.new`, path);
}
