import { z } from 'zod';
import { planRequestSchema } from './requests.ts';

export const markSchema = z.string().regex(/^[0-9a-f]{8}$/, 'Must be the mark that a look at the host gave.');

export const resetRequestSchema = z.strictObject({
  spec: planRequestSchema.shape.spec,
  node: z.string().min(1).max(253).describe('The node of the spec that says how to reach the host.'),
  mark: markSchema
    .optional()
    .describe('Confirms what an earlier execution found. Without it, the host is only looked at.'),
});
export type ResetRequest = z.infer<typeof resetRequestSchema>;

/** What a host holds of Keelson's. */
export const holdingsSchema = z.object({
  /** Stands for this machine with these holdings. */
  mark: markSchema,
  /** Absent if the host no longer says whose it is. */
  owner: z.object({ cluster: z.string(), clusterId: z.string(), node: z.string() }).optional(),
  generation: z.number(),
  roles: z.array(z.string()),
  /** The folder that holds etcd's data. */
  etcdData: z.string().optional(),
  backups: z.number(),
  runningUnits: z.array(z.string()),
  /** Data folders that the host links to, and that are not there. */
  absentFolders: z.array(z.string()),
  /** A takeover has stopped RKE's containers, and they are still there. */
  hasRkeContainers: z.boolean(),
  /** A reset was confirmed with this mark, and has not ended. */
  isPartlyReset: z.boolean(),
});
export type Holdings = z.infer<typeof holdingsSchema>;
