import { runBundled } from './run-bundled.mjs';

await runBundled('.cache/capture', 'test/shared/format/capture.ts');
