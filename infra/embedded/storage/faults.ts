import { readFileSync } from 'node:fs';
import { PermanentError } from '../../../shared/base/errors.ts';

const NEW_HOME =
  "move the home's folder aside, and run 'keelson home restore -f BACKUP'. With no backup, run 'keelson recover -f cluster.yml' in the new home, for each cluster.";

/** A file of the home is not as Keelson left it. */
export class DamageError extends PermanentError {
  constructor(
    readonly path: string,
    readonly problem: string,
    { isDispensable = false } = {},
  ) {
    const discard = isDispensable ? "give it up with 'keelson home check --discard', " : '';
    super({
      cause: `${path} ${problem}. Keelson has left it as it is, and your clusters do not depend on it to run.`,
      remedy: `Put the file back, ${discard}or ${NEW_HOME}`,
    });
  }
}

export const MISSING = 'is missing';
export const ALTERED = 'is damaged: its content does not match its checksum';

export function cutShort(size: number, expected: number): string {
  return `is cut short: it has ${size} of the ${expected} bytes that were stored`;
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For a file that has to be there. */
export function required<Result>(
  path: string,
  use: (path: string) => Result,
  options?: { isDispensable: boolean },
): Result {
  try {
    return use(path);
  } catch (error) {
    const code = codeOf(error);
    if (code === 'ENOENT') throw new DamageError(path, MISSING, options);
    if (code === 'EIO' || code === 'EISDIR' || code === 'ENOTDIR')
      throw new DamageError(path, `cannot be read (${code})`, options);
    throw error;
  }
}

export function readRequired(path: string, options?: { isDispensable: boolean }): Buffer {
  return required(path, () => readFileSync(path), options);
}

/** LevelDB gives the system's words and no code, as the cause of its own error. */
function isOutOfRoom(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    /ENOSPC|EDQUOT|No space left on device|quota exceeded/i.test(error.message) || isOutOfRoom(error.cause)
  );
}

/** Names a full disk as such, and leaves any other error as it is. */
export function explained(error: unknown, directory: string): unknown {
  if (!isOutOfRoom(error)) return error;
  return new PermanentError({
    cause: `The disk that holds ${directory} is full, or your quota on it is. Nothing that was stored is lost.`,
    remedy: "Make room there, but delete nothing inside the home's folder. Then run the command again.",
  });
}
