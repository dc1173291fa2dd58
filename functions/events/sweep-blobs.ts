import pMap from 'p-map';
import { z } from 'zod';
import { counted } from '../../shared/contract/counted.ts';
import { defineFunction } from '../runtime/definition.ts';

/** A blob is stored before the item that names it. No step takes nearly so long between the two. */
const GRACE_MS = 24 * 60 * 60 * 1000;
/** The vault's names. The copies of snapshots have their own owner. */
const SEALED_BLOB = /^(?!snapshots\/).+\/(spec|keys|facts|plan)\/[0-9a-f-]{36}$/;

/** The part that we use of EventBridge's "Scheduled Event". */
const eventSchema = z.object({ time: z.iso.datetime() });

function* textsIn(value: unknown): Generator<string> {
  if (typeof value === 'string') yield value;
  else if (value && typeof value === 'object')
    for (const inner of Object.values(value)) yield* textsIn(inner);
}

/**
 * Deletes the large values that no item names. One look at the whole table finds them however they were left: by an
 * item that was overwritten or has expired, or by a step that died between two writes.
 */
export default defineFunction(
  {
    name: 'sweep-blobs',
    needs: [{ surveys: true, discard: ['spec', 'keys', 'facts', 'plan'] }],
  },
  async (event, { blobs, table }) => {
    const cutoff = Date.parse(eventSchema.parse(event).time) - GRACE_MS;
    const unused = new Set<string>();
    for await (const { name, storedAt } of blobs.list()) {
      if (SEALED_BLOB.test(name) && storedAt < cutoff) unused.add(name);
    }
    if (unused.size > 0) {
      for await (const item of table.scan()) for (const text of textsIn(item)) unused.delete(text);
    }
    await pMap(unused, (name) => blobs.delete(name), { concurrency: 16 });
    return { summary: `${counted(unused.size, 'large value')} deleted` };
  },
);
