import { z } from 'zod';
import { nodeStatusSchema } from '../contract/cluster.ts';

/** How far a run has come with its work on a node, for the next attempt at the same step. */
const passageSchema = z.object({
  key: z.string(),
  /** What came of each leg that is over. */
  done: z.array(z.string()),
  /** When the next leg began, in milliseconds since 1970. */
  since: z.number(),
  /** Of the boot that is to end. */
  bootId: z.string().optional(),
  /** By gate, how its last try failed. */
  objections: z.record(z.string(), z.string()).optional(),
});
export type Passage = z.infer<typeof passageSchema>;

export const nodeRecordSchema = nodeStatusSchema.extend({
  machineId: z.string(),
  /** The last generation that named this node, and so knows how to reach it. */
  generation: z.number(),
  /** Its etcd member has served, so an empty data directory now means that data was lost. */
  etcdJoined: z.boolean().optional(),
  /** True from before it is added to etcd's members until after it is removed. */
  etcdListed: z.boolean(),
  passage: passageSchema.optional(),
});

export type NodeRecord = z.infer<typeof nodeRecordSchema>;
