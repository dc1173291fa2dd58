// Compiling is most of what a start costs, and Node 20 keeps no compiled code. So this keeps V8's, beside the bundles.
import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

/** By then a long-lived program has run most of its code, and V8 has not yet dropped what ran only once. */
const SAVE_AFTER_MS = 3000;

/** V8 refuses the cache of another V8 or of other flags, but of the source it compares only the length. */
function cachePathOf(bundle: string): string {
  const { size, ctimeMs } = statSync(bundle);
  return join(
    dirname(bundle),
    'cache',
    [basename(bundle), size, ctimeMs, process.version, process.arch].join('-'),
  );
}

function readIfAny(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

/** V8 trusts what it is given, so the file appears whole or not at all. */
function save(script: Script, path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o755 });
    const draft = `${path}.${process.pid}`;
    const file = openSync(draft, 'wx', 0o644);
    try {
      writeFileSync(file, script.createCachedData());
      fsyncSync(file);
    } finally {
      closeSync(file);
    }
    renameSync(draft, path);
  } catch {
    // An installation that is read-only compiles at every start.
  }
}

/** Runs a CommonJS bundle, and returns its exports. */
export function loadBundle(url: URL): unknown {
  const filename = fileURLToPath(url);
  const cachePath = cachePathOf(filename);
  const cachedData = readIfAny(cachePath);
  const source = `(function (module, require, __dirname, __bundleUrl) {${readFileSync(filename, 'utf8')}\n})`;
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    const saveOnce = (): void => {
      process.off('exit', saveOnce);
      save(script, cachePath);
    };
    process.on('exit', saveOnce);
    setTimeout(saveOnce, SAVE_AFTER_MS).unref();
  }
  const module = { exports: {} };
  script.runInThisContext()(module, createRequire(url), dirname(filename), url.href);
  return module.exports;
}
