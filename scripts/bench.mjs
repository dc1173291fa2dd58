// Bundles bench/, which imports the lab's shell scripts as text, and runs it. It is no part of the package.
import { build } from 'esbuild';

const outfile = 'node_modules/.cache/keelson/bench.mjs';
await build({
  entryPoints: ['bench/main.ts'],
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  loader: { '.sh': 'text' },
  logLevel: 'warning',
  outfile,
});
await import(`../${outfile}`);
