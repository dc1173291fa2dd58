import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { basename, join } from 'node:path';
import { urlToHttpOptions } from 'node:url';
import pRetry from 'p-retry';
import { z } from 'zod';
import type { Services } from '../../functions/runtime/services.ts';
import { messageOf } from '../../shared/base/errors.ts';
import { type FileRegister, NO_REGISTER, sumOf, syncDirectory } from './interpreter/store/files.ts';
import type { HomeEvent } from './runtime.ts';

const LIMITS = {
  waiting: 1000,
  ageMs: 24 * 60 * 60 * 1000,
  answerMs: 10_000,
  firstPauseMs: 1000,
  longestPauseMs: 60_000,
};
/** The receiver is busy or away, which is not the message's fault. */
const UNAVAILABLE = [408, 429, 502, 503, 504];
/** Any other error of the receiver's may be this message's doing, and it must not hold up the rest for a day. */
const ATTEMPTS_ON_ERROR = 8;

const messageSchema = z.looseObject({ id: z.string().regex(/^[\w-]+$/), time: z.iso.datetime() });
type Message = z.infer<typeof messageSchema>;

/** No error quotes the text, any part of which may be the secret. */
export function parseWebhookUrl(text: string): URL {
  try {
    const url = new URL(text.trim());
    // It throws for a password that cannot be decoded.
    urlToHttpOptions(url);
    if (['http:', 'https:'].includes(url.protocol) && !/\s/.test(text.trim())) return url;
  } catch {}
  throw new Error('The webhook must be one URL that starts with https:// or http://.');
}

function lineOf({ type, detail }: HomeEvent): string {
  const text =
    type === 'notice'
      ? `${detail.kind}. ${detail.message}`
      : `${detail.repair ? 'repair' : detail.operation} ${detail.status}. ${detail.failure?.message ?? ''}`;
  return `${detail.cluster}: ${text.split('\n')[0]}`.trim();
}

class Undelivered extends Error {
  constructor(
    reason: string,
    readonly status?: number,
  ) {
    super(reason);
  }
}

/** Posts a home's events one at a time, in order. Those that wait are also in `outbox`, so that a restart loses none. */
export class Webhook {
  readonly counts = { delivered: 0, dropped: 0 };
  private readonly queue: Message[] = [];
  private readonly limits: typeof LIMITS;
  private state: 'new' | 'idle' | 'sending' = 'new';
  private sequence = 0;
  private files = NO_REGISTER;

  constructor(
    private readonly url: URL,
    private readonly outbox: string,
    private readonly log: Services['log'],
    limits: Partial<typeof LIMITS> = {},
  ) {
    this.limits = { ...LIMITS, ...limits };
  }

  get waiting(): number {
    return this.queue.length;
  }

  /** Only for the holder of the home's lock. */
  start(files: FileRegister = NO_REGISTER): void {
    this.files = files;
    const known = new Set(this.queue.map(({ id }) => id));
    this.inOutbox(() => {
      const expected = files.pathsIn(this.outbox).map((path) => basename(path));
      const left = [...new Set([...readdirSync(this.outbox), ...expected])].filter((id) => !known.has(id));
      this.queue.unshift(...left.sort().flatMap((id) => this.read(id) ?? []));
      for (const message of this.queue) if (!files.has(join(this.outbox, message.id))) this.keep(message);
    });
    this.state = 'idle';
    void this.sendAll();
  }

  /** Neither waits for the receiver, nor throws. */
  post(event: HomeEvent): void {
    const time = new Date().toISOString();
    // Ids sort as the events happened.
    const order = `${time.replace(/\D/g, '')}-${String(this.sequence++).padStart(9, '0')}`;
    const message = { id: `${order}-${randomBytes(4).toString('hex')}`, time, text: lineOf(event), ...event };
    this.queue.push(message);
    this.inOutbox(() => this.keep(message));
    // The first is being sent.
    for (const oldest of this.queue.splice(1, this.queue.length - this.limits.waiting))
      this.drop(oldest.id, 'too many are waiting');
    void this.sendAll();
  }

  /** A full disk is no reason to hold back an alarm. */
  private inOutbox(change: () => void): void {
    try {
      mkdirSync(this.outbox, { recursive: true, mode: 0o700 });
      change();
    } catch (error) {
      this.log('Webhook outbox not usable', { detail: messageOf(error) });
    }
  }

  private keep(message: Message): void {
    const [path, content] = [join(this.outbox, message.id), Buffer.from(JSON.stringify(message))];
    writeFileSync(path, content, { mode: 0o600, flush: true });
    syncDirectory(this.outbox);
    this.files.note(path, sumOf(content));
  }

  private read(id: string): Message | undefined {
    try {
      return messageSchema.parse(JSON.parse(this.files.read(join(this.outbox, id)).toString()));
    } catch {
      return void this.drop(id, 'its file is damaged');
    }
  }

  private forget(id: string): void {
    this.inOutbox(() => {
      this.files.forget([join(this.outbox, id)]);
      rmSync(join(this.outbox, id), { force: true });
    });
  }

  private drop(id: string, reason: string): void {
    this.counts.dropped++;
    this.log('Webhook message dropped', { id, detail: reason });
    this.forget(id);
  }

  private async sendAll(): Promise<void> {
    if (this.state !== 'idle') return;
    this.state = 'sending';
    for (let message = this.queue[0]; message; message = this.queue[0]) {
      try {
        await this.deliver(message);
        this.counts.delivered++;
        this.forget(message.id);
      } catch (error) {
        this.drop(message.id, messageOf(error));
      }
      this.queue.shift();
    }
    this.state = 'idle';
  }

  private async deliver(message: Message): Promise<void> {
    const leftMs = Date.parse(message.time) + this.limits.ageMs - Date.now();
    if (leftMs <= 0) throw new Error('it is too old');
    let errors = 0;
    await pRetry(() => this.send(message), {
      retries: Number.POSITIVE_INFINITY,
      maxRetryTime: leftMs,
      minTimeout: this.limits.firstPauseMs,
      maxTimeout: this.limits.longestPauseMs,
      unref: true,
      onFailedAttempt: ({ error, attemptNumber: attempt }) =>
        this.log('Webhook not delivered', { id: message.id, attempt, detail: error.message }),
      shouldRetry: ({ error }) => {
        const { status } = error as Undelivered;
        if (status === undefined || UNAVAILABLE.includes(status)) return true;
        return status >= 500 && ++errors < ATTEMPTS_ON_ERROR;
      },
    });
  }

  /** It follows no redirect. Of an error it keeps only the code, since the words may quote the URL. */
  private send(message: Message): Promise<void> {
    const request = this.url.protocol === 'https:' ? secureRequest : plainRequest;
    const headers = { 'content-type': 'application/json', 'user-agent': 'keelson' };
    const signal = AbortSignal.timeout(this.limits.answerMs);
    return new Promise((resolve, reject) => {
      request(this.url, { method: 'POST', headers, signal, agent: false }, (response) => {
        const status = response.statusCode ?? 500;
        response.destroy();
        if (status < 300) resolve();
        else reject(new Undelivered(`HTTP ${status}`, status));
      })
        .on('error', ({ code = 'no connection' }: NodeJS.ErrnoException) =>
          reject(new Undelivered(signal.aborted ? 'no answer in time' : code)),
        )
        .end(JSON.stringify(message));
    });
  }
}
