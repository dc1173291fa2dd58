import { isDeepStrictEqual } from 'node:util';
import type { DeliveryFailure, Heartbeat } from '../shared/contract/heartbeat.ts';
import { LOOKS_PER_HEARTBEAT } from '../shared/contract/heartbeat-limits.ts';
import { DELIVERY_TIMEOUT_MS } from './delivery/deliver.ts';
import type { Watchdog } from './health.ts';
import { INVENTORY_TIMEOUT_MS } from './inventory/kubernetes.ts';

const FIRST_RETRY_MS = 1000;
/** Short, because an embedded home listens only while it is in use. */
const MAX_RETRY_UNANSWERED_MS = 15_000;
const MAX_RETRY_ANSWERED_MS = 120_000;
/** An outage of the control plane must not become load on the cluster. */
const MIN_REUSE_MS = 60_000;

export interface Surroundings {
  compose(): Promise<Heartbeat>;
  deliver(heartbeat: Heartbeat): Promise<DeliveryFailure | undefined>;
  sleep(ms: number): Promise<void>;
  now(): number;
  log(entry: object): void;
  watchdog: Watchdog;
}

function backOff(attempt: number, maxMs: number): number {
  const ceiling = Math.min(FIRST_RETRY_MS * 2 ** attempt, maxMs);
  return (ceiling * (1 + Math.random())) / 2;
}

function maxRetryMs({ failure }: DeliveryFailure): number {
  return failure === 'refused' || failure === 'unavailable' ? MAX_RETRY_ANSWERED_MS : MAX_RETRY_UNANSWERED_MS;
}

export async function sendHeartbeats(intervalMs: number, surroundings: Surroundings): Promise<never> {
  const { compose, deliver, sleep, now, log, watchdog } = surroundings;
  let pending: { heartbeat: Heartbeat; readAt: number } | undefined;
  let failures = 0;
  let problems = 0;
  let delivered: Heartbeat | undefined;
  let looks = 0;

  for (;;) {
    watchdog.expectWithin(INVENTORY_TIMEOUT_MS + DELIVERY_TIMEOUT_MS);
    if (!pending || now() - pending.readAt >= Math.max(intervalMs, MIN_REUSE_MS)) {
      pending = { heartbeat: await compose(), readAt: now() };
      looks++;
    }
    const { heartbeat, readAt } = pending;
    // Every heartbeat is paid for on AWS. One that failed may still have arrived, so what the home holds is unknown.
    const isDue = failures > 0 || looks >= LOOKS_PER_HEARTBEAT || !isDeepStrictEqual(heartbeat, delivered);
    const failure = isDue ? await deliver(heartbeat) : undefined;

    let pauseMs = intervalMs * (0.9 + 0.2 * Math.random());
    if (failure) {
      log({ event: 'undelivered', ...failure });
      pauseMs = backOff(++failures, maxRetryMs(failure));
    } else {
      if (!delivered || failures > 0) log({ event: 'delivered', failedAttempts: failures });
      delivered = heartbeat;
      if (isDue) looks = 0;
      // The home takes what arrives for the present state, so one that has waited is followed by a fresh one.
      if (failures > 0 && now() - readAt > MAX_RETRY_UNANSWERED_MS) pauseMs = 0;
      failures = 0;
      pending = undefined;
      problems = heartbeat.problem ? problems + 1 : 0;
      // In a new cluster, the pod may start a moment before its route to the API server exists.
      if (problems > 0) pauseMs = Math.min(pauseMs, backOff(problems, 2 * intervalMs));
    }
    watchdog.expectWithin(pauseMs);
    await sleep(pauseMs);
  }
}
