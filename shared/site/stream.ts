import { Duplex } from 'node:stream';
import { type DialRefusal, MAX_DATA_BYTES, type Packet, type Segment } from './protocol.ts';

/** In segments. It grows while all arrive and halves at a loss, since a relay on AWS loses what it throttles. */
const WINDOW = { least: 4, most: 64 };
const ACK_DELAY_MS = 20;
const TICK_MS = 500;
/** These count ticks, so that time in which this process was too busy to listen is not held against the other end. */
const TICKS = { resend: 3, giveUp: 36, probe: 120 };

/** The way to the other end is lost. */
export class Cut extends Error {}

export class Refused extends Error {
  constructor(readonly refusal: DialRefusal) {
    super(refusal.reason);
  }
}

type Signal = Pick<Segment, 'open' | 'opened' | 'refusal'>;

/** A byte stream over messages that may be late, out of order or lost. It emits `open` or `opened` for those signals. */
export class RelayedStream extends Duplex {
  private readonly unacknowledged: Segment[] = [];
  private readonly early = new Map<number, Segment>();
  private unsent: Buffer[] = [];
  private nextToSend = 0;
  private nextToReceive = 0;
  private owedAcks = 0;
  private window = WINDOW.least;
  private silentTicks = 0;
  private stalledTicks = 0;
  private isFull = false;
  private isEnding = false;
  private hasHeardEnd = false;
  private isReset = false;
  /** Waits for all to be sent, or at the end for all to be acknowledged. */
  private whenDone?: () => void;
  private ackTimer?: NodeJS.Timeout;
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);

  constructor(private readonly transmit: (packet: Omit<Packet, 'stream'>) => void) {
    super({ allowHalfOpen: false });
    // Its reader may have left, and a loss must not end the process.
    this.on('error', () => {});
  }

  signal(signal: Signal): void {
    this.send(signal);
  }

  receive({ ack, segment, reset }: Omit<Packet, 'stream'>): void {
    if (reset) {
      this.isReset = true;
      // What came before its end is still to be read.
      if (this.hasHeardEnd && !this.readableEnded) this.once('end', () => this.destroy());
      else this.destroy();
      return;
    }
    this.silentTicks = 0;
    if (segment) {
      const ahead = segment.number - this.nextToReceive;
      if (ahead >= 0 && ahead < 2 * WINDOW.most) this.early.set(segment.number, segment);
      this.owedAcks++;
      this.deliver();
    }
    if (ack !== undefined) this.acknowledge(ack);
  }

  override _read(): void {
    this.isFull = false;
    if (this.early.size > 0) this.deliver();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    // Writes that follow each other share a message.
    if (this.unsent.push(chunk) === 1) setImmediate(() => this.flush());
    if (this.unsent.reduce((sum, { length }) => sum + length, 0) < 4 * MAX_DATA_BYTES) done();
    else this.whenDone = done;
  }

  override _final(done: () => void): void {
    this.isEnding = true;
    this.whenDone = done;
    this.flush();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.ticker);
    clearTimeout(this.ackTimer);
    if (this.hasHeardEnd && this.writableFinished) this.sendAck();
    else if (!this.isReset) this.transmit({ reset: true });
    done(error);
  }

  private send(content: Omit<Segment, 'number'>): void {
    const segment = { number: this.nextToSend++, ...content };
    if (this.unacknowledged.push(segment) === 1) this.stalledTicks = this.silentTicks = 0;
    this.sendAck(segment);
  }

  private sendAck(segment?: Segment): void {
    clearTimeout(this.ackTimer);
    this.ackTimer = undefined;
    this.owedAcks = 0;
    this.transmit({ ack: this.nextToReceive, segment });
  }

  private flush(): void {
    if (this.destroyed) return;
    let rest = this.unsent.length === 1 ? (this.unsent[0] as Buffer) : Buffer.concat(this.unsent);
    this.unsent = [];
    for (; rest.length > 0 && this.unacknowledged.length < this.window; rest = rest.subarray(MAX_DATA_BYTES))
      this.send({ data: rest.toString('base64', 0, MAX_DATA_BYTES) });
    if (rest.length > 0) {
      this.unsent = [rest];
    } else if (this.isEnding) {
      this.isEnding = false;
      this.send({ end: true });
    } else if (!this.unacknowledged.some(({ end }) => end)) {
      const done = this.whenDone;
      this.whenDone = undefined;
      done?.();
    }
  }

  private acknowledge(next: number): void {
    const count = this.unacknowledged.filter(({ number }) => number < next).length;
    if (count === 0) return;
    this.unacknowledged.splice(0, count);
    this.window = Math.min(this.window + count, WINDOW.most);
    this.stalledTicks = 0;
    this.flush();
  }

  private deliver(): void {
    for (;;) {
      const segment = this.early.get(this.nextToReceive);
      if (!segment || this.destroyed || (this.isFull && segment.data)) break;
      this.early.delete(this.nextToReceive++);
      if (segment.open) this.emit('open', segment.open);
      if (segment.opened) this.emit('opened');
      if (segment.refusal) this.destroy(new Refused(segment.refusal));
      if (this.hasHeardEnd) continue;
      if (segment.data) this.isFull = !this.push(Buffer.from(segment.data, 'base64'));
      this.hasHeardEnd = segment.end === true;
      if (segment.end) this.push(null);
    }
    if (this.destroyed) return;
    if (this.owedAcks >= WINDOW.least) this.sendAck();
    else this.ackTimer ??= setTimeout(() => this.sendAck(), ACK_DELAY_MS);
  }

  private tick(): void {
    this.silentTicks++;
    if (this.unacknowledged.length === 0) {
      if (this.silentTicks >= TICKS.probe) this.send({});
    } else if (this.silentTicks >= TICKS.giveUp) {
      this.destroy(new Cut('the other end has fallen silent'));
    } else if (++this.stalledTicks % TICKS.resend === 0) {
      this.window = Math.max(this.window >> 1, WINDOW.least);
      for (const segment of this.unacknowledged.slice(0, this.window)) this.sendAck(segment);
    }
  }
}
