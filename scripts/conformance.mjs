import { runBundled } from './run-bundled.mjs';

await runBundled('.cache/conformance-runner', 'test/conformance/main.ts');
