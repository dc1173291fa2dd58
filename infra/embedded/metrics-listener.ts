import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { urlToHttpOptions } from 'node:url';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { prometheusContentType } from 'prom-client';
import type { Services } from '../../functions/runtime/services.ts';
import { messageOf } from '../../shared/base/errors.ts';

const LIMITS = { headersTimeout: 10_000, requestTimeout: 20_000, connectionsCheckingInterval: 5000 };
const MAX_CONNECTIONS = 100;

/** Serves `/metrics` at `HOST:PORT`, and nothing else. It does not keep the process running. */
export async function listenForScrapes(
  address: string,
  render: () => Promise<string>,
  log: Services['log'],
): Promise<Server> {
  // Anyone who reaches the port may ask, so simultaneous scrapes share one reading of the store.
  let reading: Promise<string> | undefined;
  const app = new Hono()
    .get('/metrics', async (c) => {
      reading ??= render().finally(() => {
        reading = undefined;
      });
      return c.body(await reading, 200, { 'content-type': prometheusContentType });
    })
    .notFound((c) => c.text('The metrics are at /metrics.\n', 404))
    // A failed scrape is an alarm of its own, which the last good answer would hide.
    .onError((error, c) => {
      log('Metrics not read', { detail: messageOf(error) });
      return c.text("The home's state could not be read. Its log says why.\n", 503);
    });
  const server = createServer(LIMITS, getRequestListener(app.fetch)).unref();
  server.maxConnections = MAX_CONNECTIONS;
  const { hostname, port = 80 } = urlToHttpOptions(new URL(`http://${address}`));
  await once(server.listen({ host: hostname, port }), 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `--metrics ${address}: cannot listen there (${cause.code}). Choose a free port, on an address of this machine.`,
      { cause },
    );
  });
  return server;
}
