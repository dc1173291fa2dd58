import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { answerTo, reasonOf } from '../http.ts';
import type { Settings } from '../settings.ts';

export const INVENTORY_TIMEOUT_MS = 120_000;
const SILENCE_TIMEOUT_MS = 10_000;
/** A Node with its list of images is some 15 KiB of JSON, and pages set the peak of memory. */
const PAGE_SIZE = 20;
const MAX_PAGE_BYTES = 16 * 1024 * 1024;

const versionSchema = z.object({ gitVersion: z.string() });
const statusSchema = z.object({ message: z.string() });
const groupSchema = z.object({ versions: z.array(z.object({ version: z.string() })) });
const pageSchema = z.object({
  metadata: z.object({ continue: z.optional(z.string()) }),
  items: z.nullable(z.array(z.unknown())),
});

export class NotServed extends Error {}

export const conditionsSchema = z.optional(
  z.array(
    z.object({
      type: z.string(),
      status: z.string(),
      reason: z.optional(z.string()),
      message: z.optional(z.string()),
      observedGeneration: z.optional(z.number()),
    }),
  ),
);

/** Reads as the pod's service account, for the length of one inventory. It knows of no proxy. */
export class Kubernetes {
  private readonly agent: Agent;
  private readonly deadline = performance.now() + INVENTORY_TIMEOUT_MS;

  constructor(private readonly settings: Settings) {
    if (!settings.apiServer.host) throw new Error('KUBERNETES_SERVICE_HOST is not set.');
    // The cluster's CA may be an intermediate.
    this.agent = new Agent({
      ca: this.accountFile('ca.crt'),
      allowPartialTrustChain: true,
      keepAlive: true,
      maxSockets: 1,
    });
  }

  async version(): Promise<string> {
    return (await this.get('/version', versionSchema)).gitVersion;
  }

  /** The preferred version is first. Empty for a group that is not installed. */
  async versionsOf(group: string): Promise<string[]> {
    try {
      return (await this.get(`/apis/${group}`, groupSchema)).versions.map(({ version }) => version);
    } catch (cause) {
      if (cause instanceof NotServed) return [];
      throw cause;
    }
  }

  /** Holds one page at a time. */
  async *list<Item>(path: string, itemSchema: z.ZodMiniType<Item>): AsyncGenerator<Item> {
    let next = '';
    do {
      const query = `?limit=${PAGE_SIZE}${next && `&continue=${encodeURIComponent(next)}`}`;
      const page = await this.get(path, pageSchema, query);
      next = page.metadata.continue ?? '';
      for (const item of page.items?.splice(0) ?? []) yield parse(path, itemSchema, item);
    } while (next);
  }

  close(): void {
    this.agent.destroy();
  }

  private accountFile(name: string): string {
    return readFileSync(join(this.settings.serviceAccountDirectory, name), 'utf8');
  }

  private async get<Body>(path: string, schema: z.ZodMiniType<Body>, query = ''): Promise<Body> {
    const outgoing = request({
      ...this.settings.apiServer,
      path: path + query,
      // The kubelet replaces the token before it expires.
      headers: { authorization: `Bearer ${this.accountFile('token').trim()}`, accept: 'application/json' },
      agent: this.agent,
      timeout: SILENCE_TIMEOUT_MS,
    });
    const giveUp = (): unknown => outgoing.destroy(new Error('no answer in time'));
    outgoing.on('timeout', giveUp);
    const timer = setTimeout(giveUp, Math.max(0, this.deadline - performance.now()));
    const { status, body } = await answerTo(outgoing, MAX_PAGE_BYTES)
      .catch((cause) => Promise.reject(new Error(cannotRead(path, reasonOf(cause)))))
      .finally(() => clearTimeout(timer));
    if (status === 200) return parse(path, schema, body);
    const reason = `HTTP ${status} ${statusSchema.safeParse(body).data?.message ?? ''}`.trim();
    throw new (status === 404 ? NotServed : Error)(cannotRead(path, reason));
  }
}

function cannotRead(path: string, reason: string): string {
  return `Cannot read ${path} from Kubernetes: ${reason}`;
}

function parse<Value>(path: string, schema: z.ZodMiniType<Value>, value: unknown): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Error(cannotRead(path, 'the answer is too large, or not of the expected form'));
}
