import { once } from 'node:events';
import { connect } from 'node:net';
import { messageOf } from '../../shared/base/errors.ts';
import type { Destination } from '../../shared/site/protocol.ts';
import type { RelayedStream } from '../../shared/site/stream.ts';
import { allowedAddress, type parseRule } from './allowance.ts';

const CONNECT_TIMEOUT_MS = 12_000;

/** Joins a stream that the home has opened to a TCP connection, if the rules allow that. It reads none of the bytes. */
export function carry(
  stream: RelayedStream,
  rules: ReturnType<typeof parseRule>[],
  log: (text: string) => void,
): void {
  const dial = async (destination: Destination): Promise<void> => {
    const host = await allowedAddress(rules, destination);
    if (!host) {
      log(
        `Refused to dial ${JSON.stringify(destination.address)} on port ${destination.port}, which --allow does not cover.`,
      );
      return stream.signal({ refusal: { isForbidden: true, reason: 'it is not allowed' } });
    }
    if (stream.destroyed) return;
    const socket = connect({ host, port: destination.port, noDelay: true, timeout: CONNECT_TIMEOUT_MS });
    stream.once('close', () => socket.destroySoon());
    await once(
      socket.once('timeout', () => socket.destroy(new Error('timed out'))),
      'connect',
    );
    stream.signal({ opened: true });
    socket.setTimeout(0).on('error', () => stream.destroy());
    socket.pipe(stream).pipe(socket);
  };
  stream.once('open', (destination: Destination) =>
    dial(destination).catch((error: unknown) =>
      stream.signal({ refusal: { isForbidden: false, reason: messageOf(error).slice(0, 300) } }),
    ),
  );
}
