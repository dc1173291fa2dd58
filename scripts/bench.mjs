import { runBundled } from './run-bundled.mjs';

await runBundled('.cache/bench', 'bench/main.ts', [
  'bench/delay-proxy.ts',
  'bench/large-cluster/step-process.ts',
]);
