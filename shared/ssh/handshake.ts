// One attempt to log in, over a stream that is open already.

import type { Duplex } from 'node:stream';
import ssh2, { type AnyAuthMethod, type ServerHostKeyAlgorithm } from 'ssh2';
import { agentFor } from './agent.ts';
import { presentCertificate } from './certificate.ts';
import {
  agentFailed,
  Dropped,
  hostKeyObjection,
  type LoginAttempt,
  loginRefused,
  loginStalled,
  NoCommonAlgorithm,
  TurnedAway,
  Unreachable,
} from './failures.ts';
import { quickenGroupExchange } from './group-exchange.ts';
import { formatHostKey } from './host-key.ts';
import { afterWaiting } from './patience.ts';
import type { Dialled, Target } from './target.ts';

export const CONNECT_TIMEOUT_MS = 15_000;

/** What sshd sends in place of its version, before and since 9.6. */
const BUSY = /^(Exceeded MaxStartups|Not allowed at this time)/;

/** `level` is where ssh2 says that the error arose. */
type Failure = Error & { level?: string };

interface Progress extends LoginAttempt {
  greeting: string;
  objection?: Error;
}

function explain(target: Target, error: Failure, progress: Progress): Error {
  const { level, message } = error;
  if (progress.objection) return progress.objection;
  if (level === 'agent') return agentFailed(target.label, message);
  if (level === 'client-authentication') return loginRefused(target, progress);
  if (progress.offered.length > 0) {
    return level === 'client-timeout' || level === 'client-socket'
      ? loginStalled(target, error)
      : loginRefused(target, { ...progress, lastWords: message.replace(/\p{Cc}/gu, ' ').slice(0, 200) });
  }
  const busy = BUSY.exec(progress.greeting)?.[0];
  if (busy) return new TurnedAway(target, busy);
  if (level === 'handshake' && /no matching/i.test(message)) return new NoCommonAlgorithm(target, error);
  return new (level === 'client-timeout' || level === 'handshake' ? Unreachable : Dropped)(target, error);
}

export function handshake(
  target: Target,
  sock: Duplex,
  serverHostKey?: ServerHostKeyAlgorithm[],
): Promise<Dialled> {
  return new Promise((resolve, reject) => {
    const client = new ssh2.Client();
    const progress: Progress = { greeting: '', offered: [] };
    const { user: username, credentials } = target;
    let hostKey = '';
    let hasAsked = false;

    const fail = (error: Failure): void => {
      stopWaiting();
      reject(explain(target, error, progress));
      sock.destroy();
    };
    const stopWaiting = afterWaiting(CONNECT_TIMEOUT_MS, () =>
      fail(Object.assign(new Error('Timed out while waiting for handshake'), { level: 'client-timeout' })),
    );

    /** The first asks which methods there are. A server that knows its caller by other means lets that in. */
    const nextMethod = (methods: string[] | null, isPartial: boolean | null): AnyAuthMethod | false => {
      if (!hasAsked) {
        hasAsked = true;
        return { type: 'none', username };
      }
      // A server that names no method has ruled none out.
      progress.methods = methods?.some(Boolean) ? methods : undefined;
      progress.isPartial = isPartial ?? false;
      const next = credentials[progress.offered.length];
      if (!next || progress.methods?.includes('publickey') === false) return false;
      progress.offered.push(next);
      if (next.agent) return { type: 'agent', username, agent: agentFor(next.agent, next.key) };
      if (next.certificate) presentCertificate(client, next.certificate);
      return { type: 'publickey', username, key: next.key };
    };

    client.on('ready', () => {
      stopWaiting();
      resolve({ client, hostKey, identity: progress.offered.at(-1)?.identity });
    });
    client.on('error', fail);
    client.on('close', () => fail(new Error('the connection was closed')));
    client.connect({
      sock,
      username,
      // ssh2's types leave out the `false` with which it is told to give up.
      authHandler: (methods, isPartial, next) => next(nextMethod(methods, isPartial) as AnyAuthMethod),
      algorithms: serverHostKey && { serverHostKey },
      readyTimeout: 0,
      keepaliveInterval: 5_000,
      keepaliveCountMax: 4,
      hostVerifier: (key: Buffer): boolean => {
        hostKey = formatHostKey(key);
        progress.objection = hostKeyObjection(target, hostKey);
        return !progress.objection;
      },
    });
    quickenGroupExchange(client);
    sock.prependOnceListener('data', (chunk: Buffer) => {
      progress.greeting = chunk.toString('latin1', 0, 64);
    });
  });
}
