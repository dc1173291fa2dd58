import { linkSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { z } from 'zod';
import type { Home } from '../home.ts';
import { required } from './faults.ts';
import { sumSchema } from './register.ts';
import type { Storage } from './storage.ts';

export const FROZEN_RECORDS = 'records';

export const frozenSchema = z.object({
  /** It holds the records, and each file under its position in `files`. Whoever asked for it removes it. */
  folder: z.string(),
  head: z.object({ edition: z.number(), length: z.number(), keyDigest: z.string() }),
  files: z.array(z.object({ name: z.string(), sum: sumSchema })),
});
export type Frozen = z.infer<typeof frozenSchema>;

/**
 * The home as a crash at this moment would leave it: nothing else runs meanwhile. A file only ever grows or is
 * replaced, so a link to it and its length keep it as it is now.
 */
export function freeze(home: Home, { records, files }: Storage): Frozen {
  mkdirSync(home.backingUp, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(home.backingUp, 'at-'));
  try {
    required(records.path, (path) => linkSync(path, join(folder, FROZEN_RECORDS)));
    const frozen = files.paths().map((path, position) => {
      required(path, () => linkSync(path, join(folder, String(position))), { isDispensable: true });
      return { name: relative(home.directory, path), sum: sumSchema.parse(files.sumOf(path)) };
    });
    return { folder, head: records.state, files: frozen };
  } catch (error) {
    rmSync(folder, { recursive: true });
    throw error;
  }
}
