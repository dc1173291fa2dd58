import { availableParallelism, homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const offline = {
  AWS_ACCESS_KEY_ID: 'testing',
  AWS_SECRET_ACCESS_KEY: 'testing',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: '1',
};

/** So that the ~/.ssh of whoever runs the tests has no say. */
const ownHome = {
  HOME: fileURLToPath(new URL('node_modules/.cache/test-home', import.meta.url)),
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
  SSH_AUTH_SOCK: '',
};

const alias = { 'keelson:agent': `${fileURLToPath(new URL('dist/agent.mjs', import.meta.url))}?raw` };

// A machine carries one lab at a time, and the first has to download its programs.
const inLab = { alias, env: offline, fileParallelism: false, hookTimeout: 1_800_000 };

export default defineConfig({
  test: {
    // The default spares one core, which on a machine with two leaves a single worker.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**', 'test/versions/**', 'test/sweeps/**'],
          alias,
          env: { ...offline, ...ownHome },
          // Loading CDK and the AWS SDK again for each file would take a third of the time.
          isolate: false,
          // Many of these wait for another process, or for a poll.
          maxWorkers: availableParallelism() + 1,
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/*.test.ts'],
          ...inLab,
          globalSetup: 'test/e2e/build-ahead.ts',
          testTimeout: 600_000,
          sequence: { groupOrder: 1 },
        },
      },
      {
        // These need no lab, so they run side by side, once the lab's tests have filled the cache.
        test: {
          name: 'e2e-loopback',
          include: ['test/e2e/loopback/*.test.ts'],
          ...inLab,
          fileParallelism: true,
          testTimeout: 600_000,
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: { name: 'versions', include: ['test/versions/**/*.test.ts'], ...inLab, testTimeout: 1_800_000 },
      },
      {
        test: {
          name: 'sweeps',
          include: ['test/sweeps/**/*.test.ts', 'test/e2e/highly-available.test.ts'],
          ...inLab,
          env: { ...offline, KEELSON_SWEEP: 'yes' },
          testTimeout: 1_800_000,
        },
      },
    ],
  },
});
