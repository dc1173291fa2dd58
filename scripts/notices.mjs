// The licences of what is bundled: each package that the sources import and users do not install, with all that it needs.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { importsOf, installedForUsers, packageOf } from './imports.mjs';

const SOURCES = ['agent', 'cli', 'console', 'functions', 'infra', 'shared', 'workflows'];
/** Users install these for their types alone. */
const ALSO_BUNDLED = ['@smithy/signature-v4', 'zod'];

/** @returns {string[]} */
function importedPackages() {
  const external = installedForUsers().filter((name) => !ALSO_BUNDLED.includes(name));
  return SOURCES.filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((path) => join(folder, path)))
    .filter((path) => /\.tsx?$/.test(path))
    .flatMap((path) => importsOf(path).flatMap((specifier) => packageOf(specifier) ?? []))
    .filter((name) => !external.includes(name));
}

/**
 * Finds a package as Node would.
 * @param {string} name
 * @param {string} from The folder of the package that needs it.
 * @returns {string[]} Its folder, if it is installed.
 */
function locate(name, from) {
  const folder = join(from, 'node_modules', name);
  if (existsSync(folder)) return [folder];
  return from === '' ? [] : locate(name, from.slice(0, Math.max(from.lastIndexOf('/node_modules/'), 0)));
}

/** @param {string} folder */
function manifestOf(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}

/** @param {string} folder */
function noticeOf(folder) {
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying|copyright)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').replaceAll('\r', '').trim());
  if (texts.length > 0) return texts.join('\n\n');
  const { license, author } = manifestOf(folder);
  const by = author ? `, by ${author.name ?? author}` : '';
  return `Under the licence ${license}${by}. The package has no licence file.`;
}

/** @returns {string} */
export function licenceNotices() {
  const folders = new Set(importedPackages().flatMap((name) => locate(name, '')));
  for (const folder of folders) {
    const { dependencies, peerDependencies, peerDependenciesMeta: meta } = manifestOf(folder);
    const peers = Object.keys(peerDependencies ?? {}).filter((name) => !meta?.[name]?.optional);
    const needed = [...Object.keys(dependencies ?? {}), ...peers];
    for (const found of needed.flatMap((name) => locate(name, folder))) folders.add(found);
  }
  /** @type {Map<string, Set<string>>} */
  const packagesByText = new Map();
  for (const folder of [...folders].sort()) {
    const { name, version } = manifestOf(folder);
    if (name.startsWith('@types/')) continue;
    const text = noticeOf(folder);
    packagesByText.set(text, (packagesByText.get(text) ?? new Set()).add(`${name} ${version}`));
  }
  const sections = [...packagesByText].map(([text, names]) => `${[...names].join('\n')}\n\n${text}`);
  const heading = 'The programs in this folder may hold code from these packages, under these licences.';
  return `${[heading, ...sections].join(`\n\n${'='.repeat(80)}\n`)}\n`;
}
