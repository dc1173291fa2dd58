import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { SpareConnections } from '../../shared/ssh/spares.ts';
import { runOfInput } from '../../shared/store/workflows.ts';
import { readBuildInfo } from './build-info.ts';
import { currentNetwork, type EngineInfo, type Home } from './home.ts';
import { answerFaults, createHomeApi } from './home-api.ts';
import { startHousekeeping } from './housekeeping.ts';
import { openRuntime, type Runtime, type RuntimeOptions } from './runtime.ts';
import { listenOn } from './sockets.ts';
import { checkHome } from './storage/check.ts';
import { freeze } from './storage/freeze.ts';

const IDLE_EXIT_SECONDS = 20;
/** Longer than a request may wait for the end of a run. */
const LAST_ANSWERS_MS = 15_000;

export function log(message: string, fields: Record<string, unknown>): void {
  console.log(JSON.stringify({ time: new Date().toISOString(), message, ...fields }));
}

function connectionCount(server: Server): Promise<number> {
  return new Promise((resolve) => server.getConnections((_, count) => resolve(count)));
}

/** A command holds a connection for as long as it runs, so none loses its engine to this. */
function exitWhenIdle(server: Server, { engine }: Runtime, exit: () => void): void {
  let idleSeconds = 0;
  server.on('connection', () => {
    idleSeconds = 0;
  });
  setInterval(async () => {
    const isIdle = (await connectionCount(server)) === 0 && engine.activeCount === 0;
    idleSeconds = isIdle ? idleSeconds + 1 : 0;
    if (idleSeconds >= IDLE_EXIT_SECONDS) exit();
  }, 1000);
}

/** Returns a way to wait until every request has had its answer. */
function watchRequests(server: Server): () => Promise<void> {
  let unanswered = 0;
  server.on('request', (_, response) => {
    unanswered++;
    response.on('close', () => unanswered--);
  });
  return async () => {
    const deadline = Date.now() + LAST_ANSWERS_MS;
    // The first pause lets in the requests of those who have just connected.
    do await sleep(50);
    while (unanswered > 0 && Date.now() < deadline);
  };
}

/** Serves a home from this process, until it is idle or, if `permanent`, until it is told to stop. */
export async function serveHome(
  home: Home,
  { permanent, onEvent }: { permanent: boolean } & Pick<RuntimeOptions, 'onEvent'>,
): Promise<Runtime> {
  process.umask(0o077);
  // By default the heap grows fourfold between collections, which an upload fills with parts that are already stored.
  setFlagsFromString('--heap-growing-percent=50');
  // It is about later releases of the SDK, and ours is pinned.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const build = readBuildInfo();
  const runtime = await openRuntime(home, { machines: build.machines, log, onEvent });
  const { engine, services, storage } = runtime;
  services.isUnattended = !permanent || undefined;
  services.spareConnections = new SpareConnections();
  // Exiting at once is safe, since everything is built to survive a crash. Unfinished executions wait for the next engine.
  const exit = (): void => {
    rmSync(home.apiSocket, { force: true });
    storage.records.settle();
    process.exit(0);
  };

  const info = (): EngineInfo => {
    return {
      pid: process.pid,
      build: build.id,
      network: currentNetwork(),
      dormant: engine.dormantCount,
      permanent,
    };
  };
  const api = createHomeApi(home, runtime);
  const owner = { caller: services.sharing?.owner, isTrusted: true };
  const app = new Hono()
    .get('/engine', (c) => c.json(info()))
    .post('/engine/resume/:cluster', (c) => {
      engine.resume((input) => runOfInput(input)?.cluster === c.req.param('cluster'));
      return c.json(info());
    })
    .post('/engine/stop', (c) => {
      const { pid = process.pid, force } = c.req.query();
      const isNeeded = permanent || engine.activeCount > 0;
      if (Number(pid) !== process.pid || (isNeeded && !force)) return c.json(info(), 409);
      // Not every request can be repeated, so those that have come are answered, and no more can come.
      rmSync(home.apiSocket, { force: true });
      void allAnswered().then(exit);
      return c.json(info());
    })
    .get('/engine/check', async (c) => c.json(await checkHome(home, storage)))
    .post('/engine/freeze', (c) => c.json(freeze(home, storage)))
    .all('*', (c) => api.fetch(c.req.raw, owner))
    .onError(answerFaults(home, runtime));

  const server = createServer(getRequestListener(app.fetch));
  const allAnswered = watchRequests(server);
  await listenOn(server, home.apiSocket);
  process.on('SIGTERM', exit).on('SIGINT', exit);
  if (permanent) engine.resume();
  else exitWhenIdle(server, runtime, exit);
  startHousekeeping(home, runtime);
  log('Engine started', info());
  return runtime;
}
