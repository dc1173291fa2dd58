import { z } from 'zod';
import { attempt } from '../../base/attempt.ts';
import * as value from '../values.ts';

export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const timeOfDay = value.line.regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'Must be a time such as 02:00 or 22:30.');

function isTimeZone(timeZone: string): boolean {
  return attempt(() => new Intl.DateTimeFormat('en', { timeZone })) !== undefined;
}

export const windowSchema = z.strictObject({
  from: timeOfDay,
  until: timeOfDay,
  days: z
    .array(value.oneOf(DAYS))
    .min(1)
    .default(() => [...DAYS]),
  time_zone: value.line.refine(isTimeZone, 'Must be a time zone such as Europe/Berlin.').default('UTC'),
});
export type MaintenanceWindow = z.output<typeof windowSchema>;

export const reconcileSchema = z.strictObject({
  interval: value.interval.default('15m'),
  policy: value.oneOf(['repair', 'report', 'suspended']).default('repair'),
  window: windowSchema.optional(),
});
