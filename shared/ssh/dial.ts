import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import ssh2, { type Client, type ServerHostKeyAlgorithm } from 'ssh2';
import { messageOf, PermanentError, TransientError } from '../errors.ts';
import { presentCertificate } from './certificate.ts';
import { algorithmAttempts, fingerprintOf, formatHostKey } from './host-key.ts';

export interface Target {
  /** How errors name the host. */
  label: string;
  address: string;
  port: number;
  user: string;
  privateKey?: string;
  passphrase?: string;
  /** For the private key, which is also tried without it. */
  certificate?: string;
  /** An SSH agent's socket. It is asked after the key has been tried. */
  agent?: string;
  /** The key that it must show. Absent on first contact. */
  hostKey?: string;
}

export interface Dialled {
  client: Client;
  hostKey: string;
}

/** Opens the byte stream to a target: a TCP connection, or a channel through a bastion. */
export type OpenStream = (target: Target) => Promise<Duplex>;

const CONNECT_TIMEOUT_MS = 15_000;
const DROPPED_ATTEMPTS = 4;
/** An embedded home may dial a thousand hosts at once, whose handshakes would time out waiting for its processor. */
const inTurn = pLimit(256);

export const openDirectly: OpenStream = ({ address, port }) =>
  new Promise((resolve, reject) => {
    const socket = connect({ host: address, port, noDelay: true, timeout: CONNECT_TIMEOUT_MS });
    socket.once('connect', () => resolve(socket.setTimeout(0)));
    socket.once('timeout', () => socket.destroy(new Error('timed out')));
    socket.once('error', reject);
  });

export function forward(client: Client, address: string, port: number): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('timed out')), CONNECT_TIMEOUT_MS).unref();
    client.forwardOut('127.0.0.1', 0, address, port, (error, channel) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(channel);
    });
  });
}

/** The server's reason for refusing a channel, from RFC 4254. */
export function isForwardingProhibited(error: unknown): boolean {
  return error instanceof Error && 'reason' in error && error.reason === 1;
}

class HostKeyChanged extends PermanentError {
  constructor(target: Target, pinned: string, shown: string) {
    super({
      host: target.label,
      cause: `Its SSH host key has changed: expected ${fingerprintOf(pinned)}, got ${fingerprintOf(shown)}.`,
      remedy:
        'Find out why. If the machine was rebuilt on purpose, check the new fingerprint on its console, ' +
        "and give it to 'keelson trust' or set it as its `host_key` in the spec.",
    });
  }
}

function unreachable(target: Target, error: unknown): TransientError {
  return new TransientError({
    host: target.label,
    cause: `It is unreachable over SSH at ${target.address}:${target.port} (${messageOf(error)}).`,
    remedy: 'Check that the machine is on, that sshd listens there, and that no firewall is in the way.',
  });
}

function handshake(target: Target, sock: Duplex, serverHostKey?: ServerHostKeyAlgorithm[]): Promise<Dialled> {
  return new Promise((resolve, reject) => {
    const client = new ssh2.Client();
    let hostKey = '';
    const trusted = (): boolean =>
      !target.hostKey || fingerprintOf(target.hostKey) === fingerprintOf(hostKey);
    const fail = (error: Error): void => {
      sock.destroy();
      reject(
        target.hostKey && hostKey && !trusted() ? new HostKeyChanged(target, target.hostKey, hostKey) : error,
      );
    };
    client.on('ready', () => resolve({ client, hostKey }));
    client.on('error', fail);
    client.on('close', () => fail(new Error('the connection was closed')));
    client.connect({
      sock,
      username: target.user,
      privateKey: target.privateKey,
      passphrase: target.passphrase,
      agent: target.agent,
      ...(target.certificate && { authHandler: ['publickey', 'publickey', 'agent'] }),
      algorithms: serverHostKey && { serverHostKey },
      readyTimeout: CONNECT_TIMEOUT_MS,
      keepaliveInterval: 5_000,
      keepaliveCountMax: 4,
      hostVerifier: (key: Buffer): boolean => {
        hostKey = formatHostKey(key);
        return trusted();
      },
    });
    if (target.certificate) presentCertificate(client, target.certificate);
  });
}

async function dialWith(
  target: Target,
  open: OpenStream,
  algorithms?: ServerHostKeyAlgorithm[],
): Promise<Dialled> {
  for (let attempt = 1; ; attempt++) {
    const stream = await open(target).catch((error: unknown) => {
      throw error instanceof PermanentError || error instanceof TransientError
        ? error
        : unreachable(target, error);
    });
    try {
      return await inTurn(handshake, target, stream, algorithms);
    } catch (error) {
      if (error instanceof PermanentError) throw error;
      const level = error instanceof Error && 'level' in error ? error.level : undefined;
      if (level === 'agent') {
        throw new PermanentError({
          host: target.label,
          cause: `The SSH agent did not sign for it (${messageOf(error)}).`,
          remedy: "Run the command where 'ssh-add -l' lists the key.",
        });
      }
      if (level === 'client-authentication') {
        throw new PermanentError({
          host: target.label,
          cause: `It refused the SSH key${target.certificate ? ' and its certificate' : ''} for user "${target.user}".`,
          remedy: target.certificate
            ? "Check the certificate's dates and principals with 'ssh-keygen -L', and give a new one with 'keelson up'."
            : "Add the public key to that user's authorized_keys, or correct `user` or `ssh_key_path`.",
        });
      }
      // sshd drops connections at random while too many are logging in (MaxStartups).
      const hopeless = level === 'client-timeout' || level === 'handshake';
      if (hopeless || attempt === DROPPED_ATTEMPTS) throw unreachable(target, error);
      await sleep(attempt * (200 + Math.random() * 600));
    }
  }
}

export async function dial(target: Target, open: OpenStream): Promise<Dialled> {
  let changed: HostKeyChanged | undefined;
  for (const algorithms of algorithmAttempts(target.hostKey)) {
    try {
      return await dialWith(target, open, algorithms);
    } catch (error) {
      if (error instanceof HostKeyChanged) changed ??= error;
      else if (!changed || error instanceof PermanentError) throw error;
    }
  }
  throw changed;
}
