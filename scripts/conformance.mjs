// Bundles test/conformance/, which imports the lab's shell scripts as text, and runs it.
import { build } from 'esbuild';
import { agentText } from './agent-bundle.mjs';

const outfile = '.cache/conformance.mjs';
await build({
  entryPoints: ['test/conformance/main.ts'],
  bundle: true,
  platform: 'node',
  format: 'esm',
  packages: 'external',
  loader: { '.sh': 'text' },
  plugins: [agentText],
  logLevel: 'warning',
  outfile,
});
await import(`../${outfile}`);
