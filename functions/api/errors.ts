import type { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { PermanentError } from '../../shared/base/errors.ts';
import type { ApiErrorBody } from '../../shared/contract/requests.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Services } from '../runtime/services.ts';

function toRefusal(error: Error): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (error instanceof HTTPException) return new Refusal(error.status, 'InvalidRequest', error.message);
  if (error instanceof PermanentError) return new Refusal(409, 'Conflict', error.message);
  return undefined;
}

/** Gives an app the API's one error format. */
export function answerErrors<Environment extends { Bindings: { services: Services } }>(
  app: Hono<Environment>,
): void {
  app.notFound((c) =>
    c.json<ApiErrorBody>({ error: { code: 'NotFound', message: 'There is no such route.' } }, 404),
  );
  app.onError((error, c) => {
    const refusal = toRefusal(error);
    if (!refusal) c.env.services.log('Unexpected error', { path: c.req.path, stack: error.stack });
    const { status, code, message, problems } =
      refusal ?? new Refusal(500, 'Internal', "Something failed; see Keelson's log.");
    return c.json<ApiErrorBody>({ error: { code, message, problems } }, status);
  });
}
