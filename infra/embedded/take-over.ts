import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { currentNetwork, type EngineInfo, type Home } from './home.ts';
import { dismissEngine, runningEngine } from './launcher.ts';
import { HomeTakenError } from './storage/lock.ts';

const PATIENCE_MS = 60_000;

/** Commands wait on this socket instead of starting an engine. Unlike a file, it ends with its process. */
async function announce(home: Home): Promise<() => void> {
  await mkdir(home.sockets, { recursive: true, mode: 0o700 });
  await rm(home.successorSocket, { force: true });
  const waiting: Socket[] = [];
  const server = createServer((socket) => waiting.push(socket.on('error', () => {})));
  await once(server.listen(home.successorSocket), 'listening');
  return () => {
    server.close();
    for (const socket of waiting) socket.destroy();
  };
}

async function dismiss(home: Home, holder: EngineInfo): Promise<void> {
  if (holder.permanent)
    throw new Error(`'keelson serve' already serves ${home.directory}, as process ${holder.pid}.`);
  // From another namespace, the addresses of a running execution would lead to other machines, or to none.
  const isHere = holder.network === currentNetwork();
  if ((await dismissEngine(home, holder, { force: isHere })) || isHere) return;
  throw new Error(
    `The engine of ${home.directory} (process ${holder.pid}) is busy in another network namespace. Run 'keelson serve' there, or when its executions have ended.`,
  );
}

/** Calls `serve` in place of any engine that a command started. What that one was running is left for `serve` to resume. */
export async function takeOver<Served>(home: Home, serve: () => Promise<Served>): Promise<Served> {
  const withdraw = await announce(home);
  const patience = AbortSignal.timeout(PATIENCE_MS);
  try {
    // A command may have started one more engine before it could see the announcement.
    while (!patience.aborted) {
      const holder = await runningEngine(home, patience);
      if (holder) await dismiss(home, holder);
      try {
        return await serve();
      } catch (error) {
        if (!(error instanceof HomeTakenError)) throw error;
      }
      await sleep(50);
    }
  } finally {
    withdraw();
  }
  throw new Error(
    `Another engine holds ${home.directory}, and does not answer. End it: ${home.log} gives its process id.`,
  );
}
