import { z } from 'zod';
import { type HealthCheck, healthCheckSchema, healthTypeSchema } from '../contract/health.ts';

export const storedHealthSchema = z.object({ checkedAt: z.string(), checks: z.array(healthCheckSchema) });
export type StoredHealth = z.infer<typeof storedHealthSchema>;

/** Of each type, the one that was seen last. */
export function freshest(...checks: HealthCheck[]): HealthCheck[] {
  const byAge = checks.toSorted((a, b) => Date.parse(a.observedAt) - Date.parse(b.observedAt));
  return healthTypeSchema.options.flatMap((type) => byAge.findLast((check) => check.type === type) ?? []);
}

/** Adds a look at only some of the cluster. */
export function withChecks(stored: StoredHealth | undefined, checks: HealthCheck[]): StoredHealth {
  const all = freshest(...(stored?.checks ?? []), ...checks);
  return {
    checks: all,
    checkedAt:
      all
        .map(({ observedAt }) => observedAt)
        .sort()
        .at(-1) ?? '',
  };
}

/** After a change that was not seen through, what was well before it may not be now. */
export function inDoubt(stored: StoredHealth | undefined): StoredHealth | undefined {
  const doubted = (check: HealthCheck): HealthCheck =>
    check.status === 'True'
      ? { ...check, status: 'Unknown', reason: 'Stale', message: 'A change has failed since this was seen.' }
      : check;
  return stored && { ...stored, checks: stored.checks.map(doubted) };
}
