// What a cluster's generation, head and runs keep of the fleet's configurations.
import { z } from 'zod';
import { fluxConfigurationSchema } from '../spec/blocks/flux.ts';

export const revisionSchema = z.object({
  name: z.string(),
  revision: z.string(),
  configuration: fluxConfigurationSchema,
});
export type Revision = z.infer<typeof revisionSchema>;

/** A whole copy, so that a generation stays as it was whatever becomes of the fleet's configuration. */
export const pinSchema = revisionSchema.extend({
  /** As they were when it last selected the cluster. Other variables could rename, and so prune, what it keeps. */
  labels: z.record(z.string(), z.string()),
});
export type Pin = z.infer<typeof pinSchema>;

/** All that a preview needs of a generation. It is in the cluster's head, and holds no secret. */
export const standingSchema = z.object({
  /** `pruning` names the kustomizations whose removal takes their workloads along. */
  pins: z.array(z.object({ name: z.string(), revision: z.string(), pruning: z.array(z.string()) })),
  /** The configurations in the cluster's own spec. */
  own: z.array(z.string()),
  isExternal: z.boolean().optional(),
});
export type Standing = z.infer<typeof standingSchema>;

/** The last generation that a rollout stored. It differs from one that was applied whole only in that configuration. */
export const rolledOutSchema = z.object({ name: z.string(), generation: z.number() });

/** What a rollout asks of one cluster. */
export const assignmentSchema = z.object({
  name: z.string(),
  rolloutId: z.string(),
  /** Without one, the cluster is to lose the configuration. */
  revision: z.string().optional(),
  /** What was confirmed, as a plan names it. */
  prunes: z.array(z.string()),
  waitSeconds: z.number(),
});
export type Assignment = z.infer<typeof assignmentSchema>;
