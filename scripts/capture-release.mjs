import { runBundled } from './run-bundled.mjs';

await runBundled('.cache/capture', 'test/format/capture.ts');
