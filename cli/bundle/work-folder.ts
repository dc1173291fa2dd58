import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { constants } from 'node:os';

/** It holds gigabytes, and a registry's login, so it goes even if the command is interrupted. */
export async function inWorkFolder<Result>(
  prefix: string,
  work: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(prefix).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `Cannot create ${prefix}… (${cause.code}). Name a folder that exists, and that you may write to.`,
      { cause },
    );
  });
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const interrupt = (signal: NodeJS.Signals): never => {
    remove();
    process.exit(128 + constants.signals[signal]);
  };
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  try {
    return await work(folder);
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    remove();
  }
}
