import { type ErrorHandler, Hono } from 'hono';
import { z } from 'zod';
import { createApp } from '../../functions/api/app.ts';
import type { ApiEnvironment } from '../../functions/api/handler.ts';
import { messageOf, PermanentError } from '../../shared/base/errors.ts';
import { WAIT_HEADER } from '../../shared/contract/execution.ts';
import type { Home } from './home.ts';
import type { Runtime } from './runtime.ts';
import { explained } from './storage/faults.ts';
import { probeRoom } from './storage/room.ts';

type Asked = { Bindings: Omit<ApiEnvironment['Bindings'], 'services'> };

const waitSchema = z.coerce.number().int().min(1).max(10_000);

export function answerFaults(home: Home, { services: { log } }: Runtime): ErrorHandler {
  return (failure, c) => {
    const error = explained(failure, home.directory);
    const isFault = error instanceof PermanentError;
    if (!isFault) log('Unexpected error', { path: c.req.path, stack: failure.stack });
    return c.json(
      { error: { code: isFault ? 'Conflict' : 'Internal', message: messageOf(error) } },
      isFault ? 409 : 500,
    );
  };
}

/** The API as an embedded home serves it, on its socket and to tokens alike. */
export function createHomeApi(home: Home, runtime: Runtime): Hono<Asked> {
  const { engine, services, storage } = runtime;
  const api = createApp();
  return (
    new Hono<Asked>()
      .get('/v1/clusters/:cluster/executions/:id', async (c, next) => {
        const waitMs = waitSchema.safeParse(c.req.header(WAIT_HEADER)).data;
        if (waitMs && (engine.isStalled || storage.records.hasFailed)) {
          // On a full disk not even a failure can be recorded, so whoever follows a run would wait for ever.
          await probeRoom(home);
          engine.resumeStalled();
        }
        if (waitMs) await runtime.ends.wait(c.req.param(), waitMs);
        await next();
      })
      // The cluster's next home may want the same port.
      .use('/v1/clusters/:name/export', (_, next) => next().then(() => runtime.listeners.synchronize()))
      .all('*', (c) => api.fetch(c.req.raw, { ...c.env, services }))
      .onError(answerFaults(home, runtime))
  );
}
