// Bundles bench/, which imports the lab's shell scripts as text, and runs it. It is no part of the package.
import { build } from 'esbuild';
import { agentText } from './agent-bundle.mjs';

const outdir = '.cache/bench';
await build({
  entryPoints: ['bench/main.ts', 'bench/delay-proxy.ts', 'bench/large-cluster/step-process.ts'],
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
await import(`../${outdir}/main.mjs`);
