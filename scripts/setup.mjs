// Installs and builds whatever is out of date, so that `npm start` and `npm test` need no step before them.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { sourceDigest } from './sources.mjs';

/** @param {string[]} command */
function run([file, ...args]) {
  // Standard output is kept for the results of the command that follows.
  execFileSync(file, args, { stdio: ['ignore', process.stderr, process.stderr] });
}

/** @param {string} path */
function read(path) {
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
}

/** By npm's own record, which it writes last, so that an `npm ci` of the user's counts too. */
function isInstalled() {
  const present = read('node_modules/.package-lock.json').packages ?? {};
  return Object.entries(read('package-lock.json').packages).every(
    ([path, { version, optional }]) => path === '' || optional || present[path]?.version === version,
  );
}

// No package needs to run a script: every native part comes prebuilt or is optional. Our own `prepare` would come back here.
// The last two flags undo those of an `npm pack --dry-run` or `npm install --global` that is running this.
if (!isInstalled()) run(['npm', 'ci', '--ignore-scripts', '--include=dev', '--no-dry-run', '--no-global']);

if (read('dist/build.json').id !== sourceDigest()) run([process.execPath, 'scripts/build.mjs']);
