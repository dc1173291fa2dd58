// Plugins that keep the programs quick to start. Most of that time goes to loading code.
import { isBuiltin } from 'node:module';
import { basename } from 'node:path';
import { build } from 'esbuild';

/**
 * Importing one of Node's modules loads all its lazy parts, such as undici with node:http. Requiring it does not.
 * @type {import('esbuild').Plugin}
 */
export const requiredBuiltins = {
  name: 'required-builtins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === 'import-statement' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

/**
 * `z.locales` is half of zod, and nothing here uses it.
 * @type {import('esbuild').Plugin}
 */
export const englishZod = {
  name: 'english-zod',
  setup({ onLoad }) {
    onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    }));
  },
};

/** The commands that people wait for most. Each is a bundle of its own, which loads through the code cache. */
export const QUICK_COMMANDS = ['offline', 'up', 'change', 'read', 'kubeconfig'];

/**
 * @param {string} name
 * @returns {string}
 */
function loaderOf(name) {
  return `import { loadBundle } from './infra/embedded/code-cache.ts';
const bundle = loadBundle(new URL('${name}.cjs', import.meta.url));`;
}

/** @returns {Promise<Record<string, string[]>>} */
export async function exportsOfQuickCommands() {
  const entryPoints = QUICK_COMMANDS.map((name) => `cli/commands/${name}.ts`);
  const { metafile } = await build({
    entryPoints,
    format: 'esm',
    outdir: 'dist',
    write: false,
    metafile: true,
  });
  return Object.fromEntries(
    Object.entries(metafile.outputs).map(([path, { exports }]) => [basename(path, '.js'), exports]),
  );
}

/**
 * Stands a loader in for each quick command, and for the entry point `cached:engine`.
 * @param {Record<string, string[]>} exportsByCommand
 * @returns {import('esbuild').Plugin}
 */
export function cachedBundles(exportsByCommand) {
  return {
    name: 'cached-bundles',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^cached:/ }, ({ path }) => ({ path: path.split(':')[1], namespace: 'cached' }));
      onResolve({ filter: /\/commands\/[\w-]+\.ts$/ }, ({ path, kind }) => {
        const name = basename(path, '.ts');
        const isQuick = kind === 'dynamic-import' && QUICK_COMMANDS.includes(name);
        return isQuick ? { path: name, namespace: 'cached' } : undefined;
      });
      onLoad({ filter: /./, namespace: 'cached' }, ({ path }) => ({
        contents: `${loaderOf(path)}\nexport const { ${exportsByCommand[path] ?? ''} } = bundle;`,
        resolveDir: '.',
      }));
    },
  };
}
