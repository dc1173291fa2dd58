import { readFileSync } from 'node:fs';

/** A file that the user names. */
export function readInput(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const reason = code === 'ENOENT' ? 'there is no such file' : code;
    throw new Error(`Cannot read ${path}: ${reason}. Check the path and the file.`, { cause });
  }
}

/** Never from the command line, which other users can read. */
export function readRecoveryKey(path: string | undefined): string | undefined {
  return path ? readInput(path) : process.env.KEELSON_RECOVERY_KEY || undefined;
}
