import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import { messageOf } from '../../shared/base/errors.ts';
import { ApiError } from '../../shared/contract/client.ts';
import type { HomeInfo } from '../../shared/contract/console.ts';
import { MAX_REQUEST_BYTES } from '../../shared/contract/requests.ts';
import { addEditing, type EditingOptions } from './editing.ts';
import { bearerOf, pageHeaders, requireForwarded, sameOrigin } from './guard.ts';

export interface ConsoleOptions extends EditingOptions {
  token: string;
  home: HomeInfo;
  /** The folder of the built page. */
  assets: string;
}

function refusalOf(error: Error): ApiError {
  if (error instanceof ApiError) return error;
  if (error instanceof z.ZodError || error instanceof SyntaxError)
    return new ApiError(400, { code: 'InvalidRequest', message: 'The request is not valid.' });
  return new ApiError(502, { code: 'Unavailable', message: messageOf(error) });
}

/** Serves the page to anyone on this machine, and the home only to whoever has the token. */
export function createConsole(options: ConsoleOptions): Hono {
  const app = new Hono().use(pageHeaders, sameOrigin);
  const limit = bodyLimit({
    maxSize: MAX_REQUEST_BYTES,
    onError: () => {
      throw new ApiError(413, {
        code: 'TooLarge',
        message: `A request may be at most ${MAX_REQUEST_BYTES} bytes.`,
      });
    },
  });
  for (const prefix of ['/v1/*', '/local/*']) app.use(prefix, bearerOf(options.token), limit);

  app.get('/local/home', (c) => c.json(options.home));
  addEditing(app, options);
  app.all('/v1/*', async (c) => {
    const { method } = c.req;
    const { pathname, search } = new URL(c.req.url);
    requireForwarded(method, pathname);
    const headers = Object.entries(c.req.header()).filter(([name]) =>
      ['content-type', 'idempotency-key'].includes(name),
    );
    // A repair waits for the cluster's lock, which an interrupted execution holds until it is resumed.
    const resumes =
      method === 'POST' && /^\/v1\/clusters\/([\w.-]+)\/(reconcile|maintain)$/.exec(pathname)?.[1];
    const transport = resumes ? await options.openTransport({ resumes }) : options.transport;
    const { status, body } = await transport({
      method,
      path: pathname + search,
      headers: Object.fromEntries(headers),
      body: (await c.req.text()) || undefined,
    });
    return c.body(body, status as ContentfulStatusCode, { 'content-type': 'application/json' });
  });
  app.get('*', serveStatic({ root: options.assets }));

  return app.onError((error, c) => {
    const { status, code, message } = refusalOf(error);
    return c.json({ error: { code, message } }, status as ContentfulStatusCode);
  });
}
