// Keeps a line to the home's relay, for as long as the home will have it.

import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectTo } from '../../infra/embedded/token-transport.ts';
import { messageOf } from '../../shared/base/errors.ts';
import {
  ALIVE_MS,
  type Line,
  MACHINE_HEADER,
  PREVIOUS_HEADER,
  RENEW_MS,
  SITES_PATH,
} from '../../shared/site/protocol.ts';
import { dialLine, NotAdmitted } from '../../shared/site/socket.ts';
import { Cut, type RelayedStream } from '../../shared/site/stream.ts';
import { Switchboard } from '../../shared/site/switchboard.ts';
import type { Credential } from './credential.ts';

const MAX_PAUSE_MS = 15_000;
/** Longer than any step that may still be on a line which has been succeeded. */
const LINGER_MS = 16 * 60_000;
/** So that a home which has gone wrong cannot use up this machine's files. */
const MAX_STREAMS = 2000;

/** Dialling again would not help. */
export class ShutOut extends Error {}

export interface Connector {
  url: URL;
  credential: Credential;
  accept(stream: RelayedStream): void;
  log(text: string): void;
}

interface Visit {
  line: Line;
  /** Why another line is needed. */
  over: Promise<'lost' | 'old' | 'rotate'>;
}

export async function visit({ url, credential, accept }: Connector): Promise<Visit> {
  const { homeKey, stored } = credential;
  let line: Line | undefined;
  let end: (reason: Awaited<Visit['over']>) => void = () => {};
  const over = new Promise<Awaited<Visit['over']>>((resolve) => {
    end = resolve;
  });
  const timers: NodeJS.Timeout[] = [];
  const board: Switchboard = new Switchboard(
    (message) => line?.send(message),
    (stream) => (board.size > MAX_STREAMS ? stream.destroy() : accept(stream)),
  );
  const lost = (): void => {
    for (const timer of timers) clearTimeout(timer);
    board.end(new Cut('the relay has hung up'));
    end('lost');
  };

  const headers = {
    authorization: `Bearer ${stored.token}`,
    [MACHINE_HEADER]: encodeURIComponent(hostname()),
    ...(stored.previous && { [PREVIOUS_HEADER]: stored.previous }),
  };
  const socket = await connectTo(url, homeKey, '--url');
  line = await dialLine(
    homeKey ? new URL(url.pathname.replace(/\/*$/, SITES_PATH), url) : url,
    { headers, createConnection: () => socket },
    { message: (message) => (message.type === 'rotate' ? end('rotate') : board.receive(message)), lost },
  ).catch((error: unknown) => {
    socket.destroy();
    if (error instanceof NotAdmitted && error.status === 401)
      throw new ShutOut(`${url.origin} refuses this connector (${error.message}).`);
    throw error;
  });
  const sayAlive = (): void => line?.send({ type: 'alive' });
  timers.push(setInterval(sayAlive, ALIVE_MS), setTimeout(end, RENEW_MS, 'old'));
  await credential.confirm();
  sayAlive();
  return { line, over };
}

/** Ends only with `ShutOut`. */
export async function stayConnected(connector: Connector): Promise<never> {
  const { url, credential, log } = connector;
  let lastTrouble = '';
  for (let failures = 0; ; ) {
    try {
      const { line, over } = await visit(connector);
      const arrivedAt = Date.now();
      log(`Connected to ${url.origin}.`);
      lastTrouble = '';
      const reason = await over;
      if (Date.now() - arrivedAt > MAX_PAUSE_MS) failures = 0;
      if (reason === 'lost') throw new Error('the connection was lost');
      setTimeout(() => line.close(), LINGER_MS).unref();
      if (reason === 'rotate') await credential.rotate();
    } catch (error) {
      if (error instanceof ShutOut) throw error;
      if (messageOf(error) !== lastTrouble)
        log(`Not connected to ${url.origin} (${messageOf(error)}). Trying again.`);
      lastTrouble = messageOf(error);
      await sleep((0.5 + Math.random() / 2) * Math.min(MAX_PAUSE_MS, 500 * 2 ** failures++));
    }
  }
}
