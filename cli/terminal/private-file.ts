import { open, rename, rm, writeFile } from 'node:fs/promises';

/** By renaming, so that the key is never in a file with someone else's mode. */
export async function writePrivately(path: string, content: string | Uint8Array): Promise<void> {
  await rm(`${path}.new`, { force: true });
  await writeFile(`${path}.new`, content, { mode: 0o600, flag: 'wx' });
  await rename(`${path}.new`, path);
}

/** The file comes first, so that no token is made that could then not be kept. */
export async function intoNewFile<Issued extends { token: string }>(
  path: string,
  make: () => Promise<Issued>,
): Promise<Issued> {
  const file = await open(path, 'wx', 0o600).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `Cannot create ${path} (${cause.code === 'EEXIST' ? 'it exists' : cause.code}). Name another file.`,
      { cause },
    );
  });
  try {
    const issued = await make();
    await file.writeFile(`${issued.token}\n`);
    return issued;
  } catch (error) {
    await rm(path);
    throw error;
  } finally {
    await file.close();
  }
}
