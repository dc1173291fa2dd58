import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiRequest, Transport } from '../shared/contract/client.ts';

const ATTEMPTS = 5;
const FIRST_DELAY_MS = 200;
const LONGEST_DELAY_MS = 5000;
/** Longer than a step can keep one of Lambda's places. */
const PATIENCE_MS = 16 * 60_000;

type Answer = Awaited<ReturnType<Transport>>;

export interface RetryOptions {
  /**
   * For how long to repeat a request that the home is too busy to take.
   * @default 16 minutes
   */
  patienceMs?: number;
  /** Called once for a request that has been turned away five times. */
  onBusy?(): void;
}

/** The request may or may not have arrived. */
export class NoAnswer extends Error {}

function isRepeatable({ method, headers }: ApiRequest): boolean {
  return method === 'GET' || 'idempotency-key' in headers;
}

/** The request never reached the API. The 500 is API Gateway's own, when Lambda has throttled the function. */
function isTurnedAway({ status, body }: Answer): boolean {
  return status === 429 || (status === 500 && body.startsWith('{"error":{"code":"Unavailable"'));
}

/** For a home across a network. It repeats the requests that are safe to repeat. */
export function withRetries(
  origin: string,
  send: Transport,
  { patienceMs = PATIENCE_MS, onBusy }: RetryOptions = {},
): Transport {
  return async (request) => {
    const deadline = Date.now() + patienceMs;
    for (let attempt = 1, failures = 0; ; attempt++) {
      try {
        const answer = await send(request);
        if (isTurnedAway(answer)) {
          if (attempt >= ATTEMPTS && Date.now() >= deadline) return answer;
          if (attempt - failures === ATTEMPTS) onBusy?.();
        } else {
          // The API's own 503 is a result, which it has recorded.
          const mayPass = [500, 502, 504].includes(answer.status) && isRepeatable(request);
          if (!mayPass || ++failures === ATTEMPTS) return answer;
        }
      } catch (error) {
        if (!(error instanceof NoAnswer)) throw error;
        if (!isRepeatable(request) || ++failures === ATTEMPTS)
          throw new Error(`${origin} did not answer: ${error.message}`);
      }
      await sleep(Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), LONGEST_DELAY_MS) * (0.5 + Math.random()));
    }
  };
}
