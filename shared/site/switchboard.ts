import type { Line, Message } from './protocol.ts';
import { Cut, RelayedStream } from './stream.ts';

/** The streams that share one line. */
export class Switchboard {
  private readonly streams = new Map<string, RelayedStream>();

  /** Only a connector has `accept`, so a site can open nothing towards the home. */
  constructor(
    private readonly send: Line['send'],
    private readonly accept?: (stream: RelayedStream) => void,
  ) {}

  get size(): number {
    return this.streams.size;
  }

  add(peer: string, id: string): RelayedStream {
    const stream = new RelayedStream((packet) => this.send({ type: 'packet', peer, stream: id, ...packet }));
    this.streams.set(`${peer} ${id}`, stream);
    return stream.once('close', () => this.streams.delete(`${peer} ${id}`));
  }

  receive(message: Message): void {
    if (message.type === 'gone') this.end(new Cut('the other end has gone'), message.peer);
    if (message.type !== 'packet') return;
    const { peer, stream: id, segment } = message;
    let stream = this.streams.get(`${peer} ${id}`);
    if (!stream && segment?.open && this.accept) {
      stream = this.add(peer, id);
      this.accept(stream);
    }
    if (stream) stream.receive(message);
    else if (segment) this.send({ type: 'packet', peer, stream: id, reset: true });
  }

  /** All of them, or one peer's. */
  end(reason?: Cut, peer?: string): void {
    for (const [key, stream] of this.streams) if (!peer || key.startsWith(`${peer} `)) stream.destroy(reason);
  }
}
