// Where an embedded home's steps meet the connectors that have come to its listener.

import { randomUUID } from 'node:crypto';
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import { admitConnector, standingConnector } from '../../functions/relay/connectors.ts';
import { Refusal } from '../../functions/runtime/refusal.ts';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { type Line, type Listener, type Message, SITES_PATH } from '../../shared/site/protocol.ts';
import type { Relay } from '../../shared/site/relay.ts';
import type { ConnectorName } from '../../shared/store/connectors.ts';

/** How many of an address's are logged. A token has 256 bits, so guessing needs no other limit. */
const REFUSALS_A_MINUTE = 10;

/** A step's line has no `id`. */
type End = Line & { site: string; id?: string };

export class LocalRelay implements Relay {
  private readonly ends = new Map<string, End>();
  private readonly refusals = new RateLimiterMemory({ points: REFUSALS_A_MINUTE, duration: 60 });

  constructor(private readonly services: () => Services) {}

  holds(line: string): boolean {
    return this.ends.has(line);
  }

  async open(site: string, listener: Listener): Promise<Line> {
    const line = randomUUID();
    const close = (): void => void this.ends.delete(line);
    this.ends.set(line, { site, send: (message) => queueMicrotask(() => listener.message(message)), close });
    return { send: (message) => this.forward(line, message), close };
  }

  async tell(line: string, message: Message): Promise<boolean> {
    this.ends.get(line)?.send(message);
    return this.holds(line);
  }

  async hangUp({ id }: ConnectorName): Promise<void> {
    for (const [line, end] of this.ends) if (end.id === id) this.drop(line);
  }

  /** For the listener's `upgrade` event. */
  async accept(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const services = this.services();
    const address = request.socket.remoteAddress ?? 'unknown';
    socket.on('error', () => socket.destroy());
    try {
      if (request.url !== SITES_PATH) throw new Refusal(404, 'NotFound', 'There is no such route.');
      const line = randomUUID();
      const name = await admitConnector(services, (header) => request.headers[header]?.toString(), line);
      await this.connect(request, socket, head, { ...name, line });
    } catch (error) {
      const isQuiet = await this.refusals.consume(address).then(
        () => true,
        () => false,
      );
      if (isQuiet) services.log('Connector refused', { address, detail: messageOf(error) });
      const [status, body] = error instanceof Refusal ? [error.status, error.message] : [500, ''];
      const headers = `connection: close\r\ncontent-length: ${Buffer.byteLength(body)}`;
      socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`, () =>
        socket.destroy(),
      );
    }
  }

  private async connect(
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    { line, ...name }: ConnectorName & { line: string },
  ): Promise<void> {
    const [{ WebSocketServer }, { lineOver, SOCKET_OPTIONS }] = await Promise.all([
      import('ws'),
      import('../../shared/site/socket.ts'),
    ]);
    const services = this.services();
    const store = new Store(services);
    const failed = (error: unknown): void =>
      services.log('Unexpected error', { ...name, detail: messageOf(error) });
    const hear = async (): Promise<void> => {
      const connector = await standingConnector(store, name);
      if (!connector) return this.drop(line);
      if (connector.isRotationDue) await this.tell(line, { type: 'rotate' });
      await store.connectors.noteLine(name, line, true);
    };
    const listener: Listener = {
      message: (message) => (message.type === 'alive' ? hear().catch(failed) : this.forward(line, message)),
      lost: () => {
        this.drop(line);
        services.log('Connector left', name);
        store.connectors.noteLine(name, line, false).catch(failed);
      },
    };
    new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true }).handleUpgrade(
      request,
      socket,
      head,
      (opened) => {
        this.ends.set(line, { ...name, ...lineOver(opened, listener) });
        services.log('Connector arrived', name);
        // It may have been revoked since it was admitted.
        hear().catch(failed);
      },
    );
  }

  private forward(line: string, message: Message): void {
    const from = this.ends.get(line);
    if (!from || message.type !== 'packet') return;
    const to = this.ends.get(message.peer);
    if (to?.site === from.site && !to.id !== !from.id) to.send({ ...message, peer: line });
    else from.send({ type: 'gone', peer: message.peer });
  }

  private drop(line: string): void {
    const end = this.ends.get(line);
    this.ends.delete(line);
    end?.close();
    for (const other of this.ends.values())
      if (other.site === end?.site && !other.id) other.send({ type: 'gone', peer: line });
  }
}
