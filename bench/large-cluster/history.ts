import { z } from 'zod';
import type { Event } from '../../infra/embedded/interpreter/history.ts';

const graphSchema = z.object({
  get States() {
    return z.record(z.string(), stateSchema);
  },
});
const stateSchema = z.object({
  End: z.boolean().optional(),
  get ItemProcessor() {
    return graphSchema.optional();
  },
  get Branches() {
    return z.array(graphSchema).optional();
  },
});

/** Each state that ends a branch or an item, with the Parallel or Map that collects its output. */
function collectorsIn({ States }: z.infer<typeof graphSchema>, collector?: string): [string, string][] {
  return Object.entries(States).flatMap(([name, { End, ItemProcessor, Branches = [] }]) => [
    ...(End && collector ? [[name, collector] satisfies [string, string]] : []),
    ...(ItemProcessor ? [ItemProcessor] : Branches).flatMap((graph) => collectorsIn(graph, name)),
  ]);
}

/** It counts the result of each Map and Parallel too, which no event shows if the state discards it. */
export function largestPayload(history: readonly Event[], definition: unknown): number {
  const collectors = new Map(collectorsIn(graphSchema.parse(definition)));
  const collected = new Map<string, number>();
  let largest = 0;
  for (const { type, details: { name = '', input = '', output = '' } = {} } of history) {
    if (type.endsWith('StateEntered')) collected.delete(name);
    const collector = type.endsWith('StateExited') && collectors.get(name);
    // With the array's brackets and commas.
    const result = collector ? (collected.get(collector) ?? 1) + Buffer.byteLength(output) + 1 : 0;
    if (collector) collected.set(collector, result);
    largest = Math.max(largest, result, Buffer.byteLength(input), Buffer.byteLength(output));
  }
  return largest;
}
