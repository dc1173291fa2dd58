import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { answerErrors } from '../../functions/api/errors.ts';
import type { Services } from '../../functions/runtime/services.ts';
import type { Home } from './home.ts';
import { createHomeApi } from './home-api.ts';
import type { Runtime } from './runtime.ts';
import { createTlsServer, listenAt, type TlsIdentity } from './tls.ts';
import { TokenGate } from './token-gate.ts';

/** For the largest request, over a slow link. */
const REQUEST_TIMEOUT_MS = 120_000;

/** It has none of the socket's own routes, which stop the engine and copy its files. */
function createSharedApp(
  home: Home,
  runtime: Runtime,
): Hono<{ Bindings: { services: Services; address: string } }> {
  const api = createHomeApi(home, runtime);
  const gate = new TokenGate(runtime.services);
  const app = new Hono<{ Bindings: { services: Services; address: string } }>().all('*', async (c) =>
    api.fetch(c.req.raw, { caller: await gate.admit(c.req.header('authorization'), c.env.address) }),
  );
  answerErrors(app);
  return app;
}

/**
 * Takes the port, so that one in use does not cost the home its engine. Nothing is answered until the result is called
 * with the open home. It does not keep the process running.
 */
export async function listenForTokens(
  address: string,
  supplied?: TlsIdentity,
): Promise<(home: Home, runtime: Runtime) => Promise<void>> {
  // Without a certificate no handshake succeeds, so nobody is left waiting.
  const server = Object.assign(createTlsServer().unref(), { requestTimeout: REQUEST_TIMEOUT_MS });
  await listenAt(server, address).catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `--listen ${address}: cannot listen there (${cause.code}). Choose a free port, on an address of this machine.`,
      { cause },
    );
  });
  return async (home, runtime) => {
    const { services } = runtime;
    const { certificate: cert, key } = await runtime.identity();
    const app = createSharedApp(home, runtime);
    const listener = getRequestListener((request, bindings) =>
      app.fetch(request, {
        services,
        address: (bindings as HttpBindings).incoming.socket.remoteAddress ?? 'unknown',
      }),
    );
    server.on('upgrade', (request, socket, head) => runtime.relay.accept(request, socket, head));
    server.on('request', listener).setSecureContext(supplied ?? { cert, key });
  };
}
