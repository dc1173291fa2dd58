import { z } from 'zod';
import { inventorySchema } from './heartbeat.ts';

export const agentStatusSchema = z.object({
  /** `NotListening` is an embedded home that has not been running for long enough to tell. */
  state: z.enum(['Waiting', 'Connected', 'Disconnected', 'Revoked', 'NotListening']),
  message: z.string(),
  namespace: z.string(),
  /** As the agent in the cluster has it. Absent while there is none. */
  runtimeId: z.string().optional(),
  externallyManaged: z.boolean(),
  lastHeartbeat: z.string().optional(),
  /** When it became `Disconnected`. */
  silentSince: z.string().optional(),
  version: z.string().optional(),
  inventory: inventorySchema.optional(),
});
export type AgentStatus = z.infer<typeof agentStatusSchema>;

export const agentManifestSchema = z.object({
  objects: z.array(z.record(z.string(), z.unknown())),
  yaml: z.string(),
});
export type AgentManifest = z.infer<typeof agentManifestSchema>;
