import { z } from 'zod';
import { MAX_NODES } from '../spec/limits.ts';
import { chunks } from './waves.ts';

/** An inline Map runs at most this many items at once. */
export const MAP_WIDTH = 40;

/** One item of a Map. Hosts go by position, which keeps a payload small; the label is for people. */
export const batchSchema = z.object({ label: z.string(), hosts: z.array(z.number()) });
export type Batch = z.infer<typeof batchSchema>;

/** As many hosts as a step takes in the largest cluster. */
export const FULL_BATCH = MAX_NODES / MAP_WIDTH;

const MAX_LABEL_LENGTH = 40;

/** One host per item in a small cluster, and several in a large one. `roster` gives the positions. */
export function batchesOf(names: string[], roster: string[], minSize = 1): Batch[] {
  return chunks(names, Math.max(minSize, Math.ceil(names.length / MAP_WIDTH))).map((batch) => ({
    label: `${batch[0]?.slice(0, MAX_LABEL_LENGTH)}${batch.length > 1 ? ` and ${batch.length - 1} more` : ''}`,
    hosts: batch.map((name) => roster.indexOf(name)),
  }));
}

export function membersOf<Host>({ hosts }: Batch, roster: Host[]): Host[] {
  return roster.filter((_, position) => hosts.includes(position));
}
