import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import type { Intent } from '../../infra/embedded/launcher.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { ApiError, KeelsonClient, type Transport } from '../../shared/contract/client.ts';
import { approvedDraftSchema, draftSchema, type HomeInfo } from '../../shared/contract/console.ts';
import { MAX_REQUEST_BYTES } from '../../shared/contract/requests.ts';
import type { ParseResult } from '../../shared/validate/parse.ts';
import { loadSpecText } from '../spec/spec-file.ts';
import { bearerOf, pageHeaders, requireForwarded, sameOrigin } from './guard.ts';
import { findSpecFile, type SpecPlaces, storedSpec } from './spec-files.ts';

export interface ConsoleOptions extends SpecPlaces {
  token: string;
  home: HomeInfo;
  /** The folder of the built page. */
  assets: string;
  /** For reading, and for what dials no host. */
  transport: Transport;
  /** Before a run starts, as the command line does. */
  openTransport(intent: Intent): Promise<Transport>;
}

/** Returns why it failed, if it did. */
function save(path: string, text: string): Promise<string | undefined> {
  return writeFile(path, text).then(
    () => undefined,
    (error: unknown) => `The change is being applied, and could not be saved to ${path}: ${messageOf(error)}`,
  );
}

function addSpecRoutes(app: Hono, options: ConsoleOptions): void {
  const load = async (
    text: string,
    path: string | undefined,
  ): Promise<Pick<ParseResult, 'problems' | 'spec'>> => {
    const { ok, spec, problems } = await loadSpecText(text, path ? dirname(path) : options.folder);
    return { problems, spec: ok ? spec : undefined };
  };

  app.get('/local/specs/:name', async (c) => {
    const name = c.req.param('name');
    return c.json(
      (await findSpecFile(name, options)) ?? (await storedSpec(new KeelsonClient(options.transport), name)),
    );
  });

  app.post('/local/specs/:name/plan', async (c) => {
    const name = c.req.param('name');
    const { text } = draftSchema.parse(await c.req.json());
    const { spec, problems } = await load(text, (await findSpecFile(name, options))?.path);
    const client = new KeelsonClient(await options.openTransport({ dials: true }));
    return c.json({ problems, execution: spec && (await client.plan(name, spec)) });
  });

  app.post('/local/specs/:name/apply', async (c) => {
    const name = c.req.param('name');
    const { text, original, plan, confirm } = approvedDraftSchema.parse(await c.req.json());
    const file = await findSpecFile(name, options);
    if (file && file.text !== original) {
      const message = `${file.path} has changed since it was opened. Nothing was applied. Open it again.`;
      throw new ApiError(409, { code: 'FileChanged', message });
    }
    const { spec, problems } = await load(text, file?.path);
    if (!spec) return c.json({ problems });
    const client = new KeelsonClient(await options.openTransport({ resumes: name }));
    const execution = await client.apply(name, {
      spec,
      plan,
      expectedGeneration: confirm.generation,
      confirm,
    });
    // Or the next `keelson up` would take the change back.
    const saveFailure = file && text !== original ? await save(file.path, text) : undefined;
    return c.json({ problems, execution, saveFailure });
  });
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
  addSpecRoutes(app, options);
  app.all('/v1/*', async (c) => {
    const { method } = c.req;
    const { pathname, search } = new URL(c.req.url);
    requireForwarded(method, pathname);
    const headers = Object.entries(c.req.header()).filter(([name]) =>
      ['content-type', 'idempotency-key'].includes(name),
    );
    // A repair waits for the cluster's lock, which an interrupted execution holds until it is resumed.
    const resumes = method === 'POST' && /^\/v1\/clusters\/([\w.-]+)\/reconcile$/.exec(pathname)?.[1];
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
