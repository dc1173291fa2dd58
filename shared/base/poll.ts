import { setTimeout as sleep } from 'node:timers/promises';

/** Calls `check` until it finds nothing wrong. Returns what it last found, if time runs out first. */
export async function pollUntilClear<Problem>(
  timeoutMs: number,
  check: () => Promise<Problem | undefined>,
): Promise<Problem | undefined> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const started = Date.now();
    const problem = await check();
    if (problem === undefined || Date.now() >= deadline) return problem;
    // A slow check, such as listing a thousand nodes, is repeated less often.
    await sleep(Math.max(300, Date.now() - started));
  }
}
