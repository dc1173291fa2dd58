import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiRequest, Transport } from '../shared/contract/client.ts';

const ATTEMPTS = 5;
const FIRST_DELAY_MS = 200;

/** The request may or may not have arrived. */
export class NoAnswer extends Error {}

function isRepeatable({ method, headers }: ApiRequest): boolean {
  return method === 'GET' || 'idempotency-key' in headers;
}

/** For a home across a network. It repeats the requests that are safe to repeat. */
export function withRetries(origin: string, send: Transport): Transport {
  return async (request) => {
    for (let attempt = 1; ; attempt++) {
      const isLast = attempt === ATTEMPTS;
      try {
        const answer = await send(request);
        // A throttled request never reached the API. The API's own 503 is a result, which it has recorded.
        const mayPass =
          answer.status === 429 || ([500, 502, 504].includes(answer.status) && isRepeatable(request));
        if (isLast || !mayPass) return answer;
      } catch (error) {
        if (!(error instanceof NoAnswer)) throw error;
        if (isLast || !isRepeatable(request)) throw new Error(`${origin} did not answer: ${error.message}`);
      }
      await sleep(FIRST_DELAY_MS * 2 ** (attempt - 1) * (0.5 + Math.random()));
    }
  };
}
