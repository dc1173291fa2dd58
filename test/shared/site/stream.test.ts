import { once } from 'node:events';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { MAX_MESSAGE_BYTES, parseMessage } from '../../../shared/site/protocol.ts';
import { Cut } from '../../../shared/site/stream.ts';
import { Switchboard } from '../../../shared/site/switchboard.ts';
import { SEEDED } from '../../support/fixtures.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Two ends, and a relay that takes the delays of each message's copies from `fate`. With none, it is lost. */
function joined(accept, fate = () => [1]) {
  const sizes = [];
  const towards = (end, peer) => (message) => {
    const text = JSON.stringify({ ...message, peer: peer.padEnd(128, '=') });
    sizes.push(text.length);
    for (const ms of fate()) setTimeout(() => ends[end].receive({ ...parseMessage(text), peer }), ms);
  };
  const ends = {
    home: new Switchboard(towards('site', 'home')),
    site: new Switchboard(towards('home', 'site'), accept),
  };
  const stream = ends.home.add('site', crypto.randomUUID());
  stream.signal({ open: { address: 'host', port: 22 } });
  return { ...ends, stream, sizes };
}

function answering(then) {
  return (stream) => stream.once('open', () => [stream.signal({ opened: true }), then(stream)]);
}

async function untilSettled(promise) {
  let isSettled = false;
  Promise.allSettled([promise]).then(() => {
    isSettled = true;
  });
  for (let turn = 0; !isSettled && turn < 20_000; turn++) await vi.advanceTimersByTimeAsync(100);
  return promise;
}

const bytesOf = (length, seed) =>
  Buffer.from(Array.from({ length }, (_, index) => (index * 31 + (index >> 8) + seed) % 256));

describe('a stream over a relay', () => {
  it('carries each byte once and in order, whatever is late, repeated or lost', async () => {
    const late = fc.integer({ min: 0, max: 400 });
    const fate = fc.oneof(
      { arbitrary: fc.tuple(late), weight: 8 },
      { arbitrary: fc.tuple(late, late), weight: 1 },
      { arbitrary: fc.constant([]), weight: 1 },
    );
    const lengths = fc.array(fc.oneof(fc.nat(50), fc.nat(150_000)), { maxLength: 8 });
    await fc.assert(
      fc.asyncProperty(lengths, fc.infiniteStream(fate), async (sizesOfWrites, fates) => {
        const chunks = sizesOfWrites.map(bytesOf);
        const { home, site, stream, sizes } = joined(
          answering((far) => far.pipe(far)),
          () => fates.next().value,
        );
        stream.once('opened', () => Readable.from(chunks).pipe(stream));
        const echoed = [];
        await untilSettled(
          once(
            stream.on('data', (chunk) => echoed.push(chunk)),
            'end',
          ),
        );

        expect(Buffer.concat(echoed).equals(Buffer.concat(chunks))).toBe(true);
        expect(Math.max(...sizes)).toBeLessThanOrEqual(MAX_MESSAGE_BYTES);
        await vi.advanceTimersByTimeAsync(100_000);
        expect([home.size, site.size]).toEqual([0, 0]);
      }),
      SEEDED,
    );
  });

  it('holds a writer back while the reader does not read, and loses nothing', async () => {
    let far;
    let written = 0;
    const { stream } = joined(
      answering((accepted) => {
        far = accepted;
      }),
    );
    const source = function* () {
      for (; written < 200; written++) yield Buffer.alloc(65_536);
    };
    stream.once('opened', () => Readable.from(source(), { highWaterMark: 1 }).pipe(stream));

    await vi.advanceTimersByTimeAsync(60_000);
    expect([stream.destroyed, written < 40]).toEqual([false, true]);
    expect((await untilSettled(buffer(far))).length).toBe(200 * 65_536);
  });

  it('fails once the other end is silent, and the idle end lets go too', async () => {
    let isDown = false;
    const { site, stream } = joined(
      answering(() => {}),
      () => (isDown ? [] : [1]),
    );
    await vi.advanceTimersByTimeAsync(600_000);
    expect(stream.destroyed).toBe(false);

    isDown = true;
    stream.write('anyone?');
    await vi.advanceTimersByTimeAsync(20_000);
    expect(stream.errored).toBeInstanceOf(Cut);
    await vi.advanceTimersByTimeAsync(80_000);
    expect(site.size).toBe(0);
  });

  it('lets no site open a stream towards the home', async () => {
    const { home, site } = joined(answering(() => {}));
    const backwards = site.add('home', 'backwards');
    backwards.signal({ open: { address: '127.0.0.1', port: 22 } });

    await vi.advanceTimersByTimeAsync(100);
    expect([backwards.destroyed, home.size]).toEqual([true, 1]);
  });
});
