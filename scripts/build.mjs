// Bundles the programs and the Lambda functions into dist/, and synthesizes the state machines for the embedded engine.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { agentText, buildAgent } from './agent-bundle.mjs';
import { englishZod, requiredBuiltins } from './quick-start.mjs';
import { sourceDigest } from './sources.mjs';

/** Bundled CommonJS expects these, and ES modules have none of them. */
const COMMONJS_GLOBALS = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url);
const __dirname = import.meta.dirname;`;

const plugins = [agentText, englishZod, requiredBuiltins];

/** @type {import('esbuild').BuildOptions} */
const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  mainFields: ['module', 'main'],
  loader: { '.sh': 'text' },
  plugins,
  logLevel: 'warning',
  banner: { js: `#!/usr/bin/env node\n${COMMONJS_GLOBALS}` },
  // The first four are optional parts of ssh2 and ws. The others load native code or data from their own folders.
  external: [
    'cpu-features',
    '*.node',
    'bufferutil',
    'utf-8-validate',
    'aws-cdk-lib',
    'constructs',
    '@pulumi/pulumi',
    'dynalite',
    'classic-level',
  ],
};

const id = sourceDigest();
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
rmSync('dist', { recursive: true, force: true });

// First, because the other bundles carry its text.
await buildAgent(version);

await build({
  ...common,
  entryPoints: {
    keelson: 'cli/main.ts',
    start: 'cli/start.ts',
    engine: 'infra/embedded/main.ts',
    synthesize: 'infra/embedded/synthesize.ts',
    index: 'index.ts',
    pulumi: 'infra/resource/pulumi.ts',
    'pulumi-provider': 'cli/pulumi/main.ts',
    'aws-app': 'infra/aws/app.ts',
    'lambda-entry-points': 'infra/aws/entry-points.ts',
  },
  splitting: true,
  outdir: 'dist',
});
for (const program of ['keelson', 'pulumi-provider']) chmodSync(`dist/${program}.js`, 0o755);

await build({
  entryPoints: [
    { in: 'console/main.tsx', out: 'console' },
    { in: 'console/index.html', out: 'index' },
    { in: 'console/icon.svg', out: 'icon' },
  ],
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  loader: { '.html': 'copy', '.svg': 'copy' },
  legalComments: 'eof',
  logLevel: 'warning',
  outdir: 'dist/console',
});

const { ENTRY_POINTS } = await import('../dist/lambda-entry-points.js');
// The functions share one archive, in which each loads only its own chunks. The AWS SDK is ours, not Lambda's.
await build({
  ...common,
  entryPoints: Object.keys(ENTRY_POINTS).map((name) => ({ in: `lambda:${name}`, out: name })),
  plugins: [
    ...plugins,
    {
      name: 'lambda-entry-points',
      setup({ onResolve, onLoad }) {
        onResolve({ filter: /^lambda:/ }, ({ path }) => ({ path: path.split(':')[1], namespace: 'lambda' }));
        onLoad({ filter: /./, namespace: 'lambda' }, ({ path }) => ({
          contents: ENTRY_POINTS[path],
          resolveDir: '.',
        }));
      },
    },
  ],
  target: 'node24',
  banner: { js: COMMONJS_GLOBALS },
  splitting: true,
  outdir: 'dist/lambda',
  outExtension: { '.js': '.mjs' },
});

const { synthesizeMachines } = await import('../dist/synthesize.js');
// Written last: it is what marks the build as whole.
writeFileSync('dist/build.json', JSON.stringify({ id, version, machines: synthesizeMachines() }));
