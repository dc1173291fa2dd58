import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { type ProgressEvent, progressEventSchema } from '../contract/execution.ts';
import type { Page } from '../contract/requests.ts';
import { storedForm } from '../format/forms.ts';
import { type Run, type RunReference, runSchema } from '../model/run.ts';
import { ABSENT, type Key, type Table } from './table.ts';

const requestSchema = z.object({ runId: z.string(), digest: z.string() });
type IdempotentRequest = z.infer<typeof requestSchema>;

const RUN = storedForm('run', runSchema);
const REQUEST = storedForm('idempotentRequest', requestSchema);
const PROGRESS_EVENT = storedForm('progressEvent', progressEventSchema);

const RUNNING = { expression: '#status = :running', values: { ':running': 'RUNNING' } };

/** A value for the table's TTL attribute. */
export function expiryAfter(days: number): number {
  return Math.floor(Date.now() / 1000) + days * 24 * 60 * 60;
}

function keyOf({ cluster, id }: RunReference): Key {
  return { pk: `RUNS#${cluster}`, sk: id };
}

let eventCount = 0;

/** Sorts by time, and within one millisecond by the order in which this process made it. */
export function newEventId(at: string): string {
  eventCount = (eventCount + 1) % 1e6;
  return `${at}-${String(eventCount).padStart(6, '0')}-${randomBytes(2).toString('hex')}`;
}

export class Runs {
  constructor(private readonly table: Table) {}

  get(reference: RunReference): Promise<Run | undefined> {
    return this.table.get(keyOf(reference), RUN);
  }

  list(cluster: string, paging: { after?: string; limit?: number }): Promise<Page<Run>> {
    return this.table.page({ pk: `RUNS#${cluster}`, newestFirst: true, ...paging }, RUN);
  }

  create(run: Run): Promise<boolean> {
    return this.table.put(keyOf(run), run, ABSENT);
  }

  /** The first result stands: a run that has ended is never changed. */
  update(run: RunReference, changes: Partial<Run>): Promise<boolean> {
    return this.table.update(keyOf(run), changes, RUNNING);
  }

  /** Returns the request that first used this idempotency key, which may be the one given. */
  async claimKey(cluster: string, key: string, request: IdempotentRequest): Promise<IdempotentRequest> {
    const itemKey = { pk: `REQUESTS#${cluster}`, sk: key };
    if (await this.table.put(itemKey, { ...request, expires: expiryAfter(7) }, ABSENT)) return request;
    return (await this.table.get(itemKey, REQUEST)) ?? request;
  }

  async addProgress(run: RunReference, event: Omit<ProgressEvent, 'id' | 'at'>): Promise<void> {
    const at = new Date().toISOString();
    const id = newEventId(at);
    await this.table.put(
      { pk: `PROGRESS#${run.id}`, sk: id },
      { ...event, id, at, expires: expiryAfter(90) },
    );
  }

  progress(
    run: RunReference,
    paging: { after?: string; limit?: number; newestFirst?: boolean },
  ): Promise<Page<ProgressEvent>> {
    return this.table.page({ pk: `PROGRESS#${run.id}`, ...paging }, PROGRESS_EVENT);
  }
}
