// Who gets past the listener of a shared home, and how often.

import { RateLimiterMemory } from 'rate-limiter-flexible';
import { findToken } from '../../functions/api/access/tokens.ts';
import { Refusal } from '../../functions/runtime/refusal.ts';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { sha256 } from '../../shared/base/digest.ts';
import { isInForce, type Token } from '../../shared/contract/access.ts';
import { REFUSED } from '../../shared/store/audit.ts';

export const REQUESTS_A_SECOND = 100;
export const WRONG_TOKENS_A_MINUTE = 10;
/** From all addresses together, so that strangers cannot fill the disk. The log has the rest. */
export const RECORDED_AN_HOUR = 100;

function isWithin(limiter: RateLimiterMemory, key: string): Promise<boolean> {
  return limiter.consume(key).then(
    () => true,
    () => false,
  );
}

function whyRefused(found: Token | undefined): string {
  if (!found) return "The token is not one of this home's.";
  const ending = found.revokedAt ? `was revoked at ${found.revokedAt}` : `expired at ${found.expiresAt}`;
  return `The token ${found.id} of ${found.name} ${ending}.`;
}

export class TokenGate {
  private readonly requests = new RateLimiterMemory({ points: REQUESTS_A_SECOND, duration: 1 });
  private readonly attempts = new RateLimiterMemory({ points: WRONG_TOKENS_A_MINUTE, duration: 60 });
  private readonly records = new RateLimiterMemory({ points: RECORDED_AN_HOUR, duration: 3600 });
  /** The digests of tokens that have passed. Someone else's wrong ones from the same address do not shut these out. */
  private readonly proven = new Set<string>();

  constructor(private readonly services: Services) {}

  /** Returns the token's name, or refuses. The store is asked each time, so a revocation holds at once. */
  async admit(authorization: string | undefined, address: string): Promise<string> {
    const token = /^Bearer (\S{1,200})$/i.exec(authorization ?? '')?.[1] ?? '';
    const digest = sha256(token);
    const isProven = this.proven.has(digest);
    // Counted before the look-up, or simultaneous guesses would all get one.
    if (!isProven && !(await isWithin(this.attempts, address)))
      throw new Refusal(
        429,
        'Throttled',
        'Too many wrong tokens have come from this address. Try again in a minute.',
      );

    const found = await findToken(new Store(this.services), token);
    if (!found || !isInForce(found)) {
      this.proven.delete(digest);
      const reason = token ? whyRefused(found) : 'The request carries no token.';
      await this.record(address, reason);
      throw new Refusal(
        401,
        'Unauthenticated',
        `${reason} An administrator of the home makes one with 'keelson token create'.`,
      );
    }
    if (!isProven) {
      this.proven.add(digest);
      await this.attempts.reward(address);
    }
    if (await isWithin(this.requests, found.name)) return found.name;
    throw new Refusal(429, 'Throttled', `A caller may make ${REQUESTS_A_SECOND} requests a second.`);
  }

  private async record(address: string, detail: string): Promise<void> {
    this.services.log('Token refused', { address, detail });
    if (await isWithin(this.records, 'all'))
      await new Store(this.services).audit.record(undefined, {
        action: REFUSED,
        by: `address ${address}`,
        detail,
      });
  }
}
