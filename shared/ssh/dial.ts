import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Client, ServerHostKeyAlgorithm } from 'ssh2';
import { isExpected } from '../base/errors.ts';
import {
  Dropped,
  HostKeyUnexpected,
  LoginRefused,
  NoCommonAlgorithm,
  TurnedAway,
  Unreachable,
} from './failures.ts';
import { CONNECT_TIMEOUT_MS, handshake } from './handshake.ts';
import { algorithmAttempts } from './host-key.ts';
import { within } from './patience.ts';
import { type Dialled, loginOf, type Target } from './target.ts';

/** Opens the byte stream to a target: a TCP connection, or a channel through a bastion. */
export type OpenStream = (target: Target) => Promise<Duplex>;

/** For how long to come back to a host that hangs up: if it says that it is busy, if it may well be, and otherwise. */
const QUEUEING_MS = { busy: 60_000, shared: 20_000, other: 2_000 };
const MAX_PAUSE_MS = 3_000;
const SCOUT_MS = 5_000;
/** An embedded home may dial a thousand hosts at once, whose handshakes would time out waiting for its processor. */
const inTurn = pLimit(256);

export const openDirectly: OpenStream = ({ address, port }) => {
  const socket = connect({ host: address, port, noDelay: true });
  const connected = new Promise<Duplex>((resolve, reject) => {
    socket.once('connect', () => resolve(socket)).once('error', reject);
  });
  return within(CONNECT_TIMEOUT_MS, connected).catch((error: unknown) => {
    socket.destroy();
    throw error;
  });
};

export function forward(client: Client, address: string, port: number): Promise<Duplex> {
  const opened = new Promise<Duplex>((resolve, reject) => {
    client.forwardOut('127.0.0.1', 0, address, port, (error, channel) =>
      error ? reject(error) : resolve(channel),
    );
  });
  return within(CONNECT_TIMEOUT_MS, opened);
}

/** The server's reason for refusing a channel, from RFC 4254. */
export function isForwardingProhibited(error: unknown): boolean {
  return error instanceof Error && 'reason' in error && error.reason === 1;
}

/**
 * sshd drops connections while too many are logging in (MaxStartups). Steps on AWS share no memory in which to queue,
 * so each comes back after a random pause that grows.
 */
async function dialInQueue(
  target: Target,
  open: OpenStream,
  algorithms?: ServerHostKeyAlgorithm[],
): Promise<Dialled> {
  let limitMs = target.isShared ? QUEUEING_MS.shared : QUEUEING_MS.other;
  for (let attempt = 1, waitedMs = 0; ; attempt++) {
    const stream = await open(target).catch((error: unknown) => {
      throw isExpected(error) ? error : new Unreachable(target, error);
    });
    try {
      return await inTurn(handshake, target, stream, algorithms);
    } catch (error) {
      if (error instanceof TurnedAway) limitMs = QUEUEING_MS.busy;
      else if (!(error instanceof Dropped)) throw error;
      if (waitedMs >= limitMs) throw error;
    }
    const pauseMs = (0.25 + 0.75 * Math.random()) * Math.min(MAX_PAUSE_MS, 200 * 2 ** attempt);
    waitedMs += pauseMs;
    await sleep(pauseMs);
  }
}

async function dialForTrustedKey(target: Target, open: OpenStream): Promise<Dialled> {
  let unexpected: HostKeyUnexpected | undefined;
  for (const algorithms of algorithmAttempts(target.hostKey ?? target.knownKeys?.[0])) {
    try {
      return await dialInQueue(target, open, algorithms);
    } catch (error) {
      if (error instanceof HostKeyUnexpected) unexpected ??= error;
      else if (!unexpected || !(error instanceof NoCommonAlgorithm || error instanceof Unreachable))
        throw error;
    }
  }
  throw unexpected;
}

/** The dials under way that others with the same login wait for. */
const scouts = new Map<string, Promise<Dialled>>();

/** Forty steps that share a bastion learn from one refusal, where forty would have their address banned. */
export async function dial(target: Target, open: OpenStream): Promise<Dialled> {
  const login = loginOf(target);
  const scout = scouts.get(login);
  if (scout) {
    await within(SCOUT_MS, scout).catch((error: unknown) => {
      if (error instanceof LoginRefused) throw error;
    });
    return dialForTrustedKey(target, open);
  }
  const dialled = dialForTrustedKey(target, open).finally(() => scouts.delete(login));
  scouts.set(login, dialled);
  return dialled;
}
