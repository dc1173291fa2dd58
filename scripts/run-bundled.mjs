// For programs that are no part of the package. Node cannot run them as they are: they import shell scripts as text.
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { agentText } from './agent-bundle.mjs';

/**
 * @param {string} outdir
 * @param {string} main The program to run.
 * @param {string[]} children The programs that it starts, which it finds beside itself.
 */
export async function runBundled(outdir, main, children = []) {
  await build({
    entryPoints: [main, ...children],
    entryNames: '[name]',
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    loader: { '.sh': 'text' },
    plugins: [agentText],
    logLevel: 'warning',
    outdir,
    outExtension: { '.js': '.mjs' },
  });
  await import(pathToFileURL(`${outdir}/${basename(main, '.ts')}.mjs`).href);
}
