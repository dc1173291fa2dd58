import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/base/errors.ts';
import { ApiError, type KeelsonClient } from '../../shared/contract/client.ts';
import type { SelfTest } from '../../shared/contract/self-test.ts';
import { connect, remoteHome } from '../connect.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';

const POLL_MS = 1000;

function remedyFor(error: unknown): string {
  if (!(error instanceof ApiError))
    return 'Check KEELSON_URL, your AWS credentials and HTTPS_PROXY. A private API answers only through its VPC endpoint.';
  if (error.status === 403) return "Attach the stack's OperatorPolicy to the identity that you call with.";
  return "Read the functions' log in CloudWatch, and check that the table and the key exist and are enabled.";
}

/** It throws only if the API does. */
export async function runSelfTest(client: KeelsonClient): Promise<SelfTest> {
  const { id } = await client.selfTest.start();
  tell("Testing the home. The agents' public API may take some minutes to honour the test's key.");
  for (;;) {
    const test = await client.selfTest.get(id);
    if (test.isFinished) return test;
    await sleep(POLL_MS);
  }
}

export function describeApiFailure(error: unknown): string {
  return `${messageOf(error)}\n  Next: ${remedyFor(error)}`;
}

export function formatSelfTest({ checks }: SelfTest): string {
  const rows = checks.flatMap(({ subject, result, message }) =>
    message
      .split('\n')
      .map((line, index) =>
        index > 0 ? ['', '', line] : [subject, result === 'failed' ? 'FAILED' : result, line],
      ),
  );
  return table(rows);
}

export function requirePassed({ checks }: SelfTest): void {
  const failed = checks.filter(({ result }) => result === 'failed').map(({ subject }) => subject);
  if (failed.length > 0) throw new Error(`The self-test failed: ${failed.join(', ')}.`);
}

export async function selfTest({ json }: { json?: boolean }): Promise<void> {
  if (remoteHome() !== 'a home on AWS')
    throw new Error(
      "The self-test is for a home on AWS, which KEELSON_URL names. An embedded one has 'keelson home check'.",
    );
  const test = await runSelfTest(await connect()).catch((error: unknown) => {
    throw new Error(`The self-test failed at the API: ${describeApiFailure(error)}`);
  });
  if (json) printJson(test);
  else print(formatSelfTest(test));
  requirePassed(test);
}
