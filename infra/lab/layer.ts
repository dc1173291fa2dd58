import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheDirectory } from './layout.ts';
import { withFileLock } from './lock.ts';
import { bash, type Command, removeTree, run } from './run.ts';

export type Log = (message: string) => void;

/** How to build one directory of the cache. */
export interface Recipe {
  name: string;
  /** Called with the directory to fill, then `inputs`, then `sources`. */
  script: string;
  /** Arguments that decide the result. Another layer's path holds its key, so changes cascade. */
  inputs?: string[];
  /** Arguments that only say where to download from, and so are no part of the key. */
  sources?: string[];
  /** Gets this machine ready, and is called only if the layer has to be built. */
  prepare?: () => Promise<void>;
}

export function layerName({ name, script, inputs = [] }: Recipe): string {
  const key = createHash('sha256')
    .update(JSON.stringify([script, inputs]))
    .digest('hex');
  return `${name}-${key.slice(0, 12)}`;
}

/** Keeps a build's mounts out of this machine, and ends all its processes if the caller dies. */
export function confined({ file, args }: Command): Command {
  const unshare = ['unshare', '--mount', '--uts', '--pid', '--mount-proc', '--fork', '--kill-child'];
  return { file: 'setpriv', args: ['--pdeathsig', 'KILL', ...unshare, file, ...args] };
}

/** Returns a layer's path, building it if need be. It appears whole or not at all. */
export async function ensureLayer(
  cache: string,
  recipe: Recipe,
  log: Log,
  wrap: (command: Command) => Command = confined,
): Promise<string> {
  const name = layerName(recipe);
  const path = join(cache, name);
  if (existsSync(path)) return path;

  await mkdir(cache, { recursive: true });
  const prefix = `${name}.partial-`;
  for (const entry of await readdir(cache)) {
    if (entry.startsWith(prefix)) await removeTree(join(cache, entry));
  }

  await recipe.prepare?.();
  log(`Building ${recipe.name} (once; cached in ${cache})`);
  const partial = await mkdtemp(join(cache, prefix));
  const script = `umask 022\n${recipe.script}`;
  const args = [partial, ...(recipe.inputs ?? []), ...(recipe.sources ?? [])];
  await run(`build the lab's ${recipe.name}`, wrap(bash(script, ...args)));
  await rename(partial, path);
  return path;
}

/** Locked by itself, since tests use the cache without holding the lab. */
export async function cachedLayer(recipe: Recipe, log: Log, wrap = confined): Promise<string> {
  const locks = join(cacheDirectory(), 'locks');
  await mkdir(locks, { recursive: true });
  return withFileLock(join(locks, layerName(recipe)), () => ensureLayer(cacheDirectory(), recipe, log, wrap));
}
