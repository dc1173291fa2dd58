import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { serve } from '@hono/node-server';
import { readBuildInfo } from '../../infra/embedded/build-info.ts';
import { currentHome } from '../../infra/embedded/home.ts';
import type { Intent, Network } from '../../infra/embedded/launcher.ts';
import type { Transport } from '../../shared/contract/client.ts';
import { openTransport } from '../connect.ts';
import { print, tell } from '../terminal/output.ts';
import { readInput } from '../terminal/read-input.ts';
import { createConsole } from './app.ts';
import { draftsOf } from './drafts.ts';
import { networkOfHome } from './lab-home.ts';

/** The console outlives an engine that is replaced or killed, and the next request finds a new one. */
async function lastingTransport(open: (intent: Intent) => Promise<Transport>): Promise<Transport> {
  let current: Promise<Transport> | undefined = open({ dials: true });
  await current;
  return async (request) => {
    current ??= open({ dials: true });
    try {
      return await (await current)(request);
    } catch (error) {
      current = undefined;
      throw error;
    }
  };
}

export async function serveConsole(
  {
    port,
    file: files = [],
  }: {
    port: number;
    file?: string[];
  },
  given?: Network,
): Promise<void> {
  if (port > 65_535) throw new Error('--port: it must be at most 65535.');
  for (const path of files) readInput(path);
  const token = randomBytes(32).toString('base64url');
  const network = given ?? (await networkOfHome());
  const open = (intent: Intent): Promise<Transport> => openTransport({ ...intent, network });
  const location = process.env.KEELSON_URL ?? currentHome().directory;
  const app = createConsole({
    token,
    files,
    folder: process.cwd(),
    assets: fileURLToPath(new URL('console', import.meta.url)),
    home: { version: readBuildInfo().version, location },
    drafts: draftsOf(location),
    transport: await lastingTransport(open),
    openTransport: open,
  });
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port });
  await once(server, 'listening').catch((cause: NodeJS.ErrnoException) => {
    throw new Error(
      `Cannot listen on port ${port} (${cause.code}). Choose another --port, or leave it out.`,
      { cause },
    );
  });
  // After the #, so that it is in no request line. No browser is started, since other users could read its arguments.
  print(`http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${token}`);
  tell('Open this link. Whoever has it acts as you, until you press Ctrl-C.');
}
