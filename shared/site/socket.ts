// A line over a WebSocket.

import { text } from 'node:stream/consumers';
import { type ClientOptions, WebSocket } from 'ws';
import { type Line, type Listener, MAX_MESSAGE_BYTES, parseMessage } from './protocol.ts';

const HANDSHAKE_MS = 30_000;
const PING_MS = 20_000;

export const SOCKET_OPTIONS = { maxPayload: MAX_MESSAGE_BYTES, perMessageDeflate: false };

/** The relay has answered, and not with a WebSocket. */
export class NotAdmitted extends Error {
  constructor(
    readonly status: number,
    body: string,
  ) {
    super(`HTTP ${status} ${body.replace(/\p{Cc}+/gu, ' ').slice(0, 300)}`.trim());
  }
}

/** Its pings find a way that has gone dead, and keep a NAT's mapping alive. */
export function lineOver(socket: WebSocket, listener: Listener): Line {
  let unanswered = 0;
  const pinger = setInterval(() => (++unanswered > 2 ? socket.terminate() : socket.ping()), PING_MS).unref();
  socket.on('pong', () => {
    unanswered = 0;
  });
  socket.on('message', (data) => {
    unanswered = 0;
    const message = parseMessage(data.toString());
    if (message) listener.message(message);
  });
  // A `close` follows.
  socket.on('error', () => {});
  socket.once('close', () => {
    clearInterval(pinger);
    listener.lost();
  });
  return { send: (message) => socket.send(JSON.stringify(message)), close: () => socket.close() };
}

export function dialLine(url: URL, options: ClientOptions, listener: Listener): Promise<Line> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { ...SOCKET_OPTIONS, handshakeTimeout: HANDSHAKE_MS, ...options });
    socket.on('error', reject).once('open', () => resolve(lineOver(socket, listener)));
    socket.once('unexpected-response', async (_, response) => {
      reject(new NotAdmitted(response.statusCode ?? 0, await text(response).catch(() => '')));
      socket.terminate();
    });
  });
}
