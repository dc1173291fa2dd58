import { z } from 'zod';
import { attempt } from '../../shared/base/attempt.ts';

/** What a state machine's Catch hands on. */
export const caughtSchema = z.object({ Error: z.string(), Cause: z.string().default('') });

/** Lambda wraps a function's error in JSON. A time-out's cause is plain text. */
export function messageFrom({ Error: name, Cause: cause }: z.infer<typeof caughtSchema>): string {
  const wrapped = attempt(() => z.object({ errorMessage: z.string() }).parse(JSON.parse(cause)).errorMessage);
  return wrapped ?? (cause ? `${name}: ${cause}` : name);
}
