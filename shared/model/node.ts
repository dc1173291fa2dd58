import { z } from 'zod';
import { nodeStatusSchema } from '../contract/cluster.ts';

export const nodeRecordSchema = nodeStatusSchema.extend({
  machineId: z.string(),
  /** The last generation that named this node, and so knows how to reach it. */
  generation: z.number(),
  /** Its etcd member has served, so an empty data directory now means that data was lost. */
  etcdJoined: z.boolean().optional(),
  /** True from before it is added to etcd's members until after it is removed. */
  etcdListed: z.boolean(),
});

export type NodeRecord = z.infer<typeof nodeRecordSchema>;
