import { basename } from 'node:path/posix';
import pMap from 'p-map';
import { z } from 'zod';
import { counted } from '../../shared/contract/counted.ts';
import { defineFunction } from '../runtime/definition.ts';
import * as may from '../runtime/may.ts';
import { Store } from '../runtime/services.ts';

/** A blob is stored before the item that names it. No step takes nearly so long between the two. */
const GRACE_MS = 24 * 60 * 60 * 1000;
/** The vault's names. The copies of snapshots have their own owner. */
const SEALED_BLOB = /^(?!snapshots\/).+\/(spec|keys|facts|plan)\/[0-9a-f-]{36}$/;

/** For a bundle that no generation was made from. A rollout may come to its cluster weeks after the upload. */
const OFFER_KEPT_MS = 30 * GRACE_MS;

/** The part that we use of EventBridge's "Scheduled Event". */
const eventSchema = z.object({ time: z.iso.datetime() });

function* textsIn(value: unknown): Generator<string> {
  if (typeof value === 'string') yield value;
  else if (value && typeof value === 'object')
    for (const inner of Object.values(value)) yield* textsIn(inner);
}

async function pruneBundles({ bundles, clusters }: Store, parts: string[], nowMs: number): Promise<number> {
  const used = new Map((await clusters.all()).map((cluster) => [cluster.name, cluster.bundles ?? []]));
  return bundles.prune(
    ({ cluster, id, offeredAt }) => used.get(cluster)?.includes(id) || offeredAt > nowMs - OFFER_KEPT_MS,
    parts,
  );
}

/**
 * Deletes the large values that no item names. One look at the whole table finds them however they were left: by an
 * item that was overwritten or has expired, or by a step that died between two writes.
 */
export default defineFunction(
  {
    name: 'sweep-blobs',
    needs: [
      may.readBundles,
      { surveys: true, discard: ['spec', 'keys', 'facts', 'plan'] },
      {
        query: ['CLUSTERS'],
        put: ['BUNDLE-PARTS'],
        delete: ['BUNDLES', 'BUNDLE-PARTS'],
        bundles: ['DeleteObject'],
      },
    ],
  },
  async (event, services) => {
    const { blobs, table } = services;
    const nowMs = Date.parse(eventSchema.parse(event).time);
    const parts: string[] = [];
    const unused = new Set<string>();
    for await (const { name, storedAt } of blobs.list()) {
      if (storedAt >= nowMs - GRACE_MS) continue;
      if (SEALED_BLOB.test(name)) unused.add(name);
      if (name.startsWith('bundles/')) parts.push(basename(name));
    }
    if (unused.size > 0) {
      for await (const item of table.scan()) for (const text of textsIn(item)) unused.delete(text);
    }
    await pMap(unused, (name) => blobs.delete(name), { concurrency: 16 });
    const pruned = parts.length > 0 ? await pruneBundles(new Store(services), parts, nowMs) : 0;
    return { summary: `${counted(unused.size + pruned, 'large value')} deleted` };
  },
);
