import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { onTestFinished } from 'vitest';
import { createConsole } from '../../cli/console/app.ts';
import { DraftStore } from '../../cli/console/drafts.ts';

/** For one test: the console's server in this process, started in a folder of its own. */
export async function consoleOn(transport) {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  let server;
  let port = 0;
  const served = {
    link: '',
    pathOf: (name) => join(folder, name),
    read: (name) => readFileSync(join(folder, name), 'utf8'),
    write: (name, text) => writeFileSync(join(folder, name), text, { mode: 0o600 }),
    /** On the port that it had, with a new token. */
    async start() {
      const token = crypto.randomUUID();
      const { fetch } = createConsole({
        token,
        files: [],
        folder,
        assets: 'dist/console',
        home: { version: JSON.parse(readFileSync('package.json', 'utf8')).version, location: folder },
        drafts: new DraftStore(join(folder, 'drafts')),
        transport,
        openTransport: async () => transport,
      });
      server = serve({ fetch, hostname: '127.0.0.1', port });
      await once(server, 'listening');
      port = server.address().port;
      served.link = `http://127.0.0.1:${port}/#token=${token}`;
    },
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  await served.start();
  onTestFinished(async () => {
    await served.stop();
    rmSync(folder, { recursive: true, maxRetries: 3 });
  });
  return served;
}
