import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';

/**
 * What a source or declaration file imports.
 * @param {string} file
 * @returns {string[]}
 */
export function importsOf(file) {
  const found = readFileSync(file, 'utf8').matchAll(/(?:\bfrom |^import |\bimport\()(['"])([^'"\s]+)\1/gm);
  return [...found].map((match) => match[2]);
}

/**
 * @param {string} specifier
 * @returns {string | undefined} Nothing for a file of ours, or a module of Node's.
 */
export function packageOf(specifier) {
  return isBuiltin(specifier) ? undefined : /^(@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/.exec(specifier)?.[0];
}

/** @returns {string[]} The packages that a user's npm installs with ours. */
export function installedForUsers() {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  return Object.keys({ ...dependencies, ...peerDependencies });
}
