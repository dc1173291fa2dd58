import { never } from '../harness.ts';

interface Payload {
  /** For `script`: the error to throw on each try. Past its end, the call succeeds. */
  errors?: string[];
  try?: number;
  bytes?: number;
}

/** The handlers that cases call. Each depends on its payload alone, so it can be run again. */
export async function handle(resource: string, payload: unknown): Promise<unknown> {
  const handler = resource.split(':').at(-1);
  if (handler === 'echo') return payload;
  if (handler === 'hang') return never();
  const { errors = [], try: attempt = 0, bytes = 0 } = payload as Payload;
  if (handler === 'inflate') return { text: 'x'.repeat(bytes) };
  const name = errors[attempt];
  if (name) throw Object.assign(new Error('on purpose'), { name });
  return { succeededOn: attempt };
}

/** The Parameters of a `script` task that throws these errors in turn. */
export function throwing(...errors: string[]): object {
  return { errors, 'try.$': '$$.State.RetryCount' };
}
