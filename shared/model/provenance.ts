import { z } from 'zod';

/** Runs and audit entries outlive their cluster, and its name may pass to another team. This says whose they were. */
export const provenanceSchema = z.object({
  clusterId: z.string().optional(),
  /** The cluster's, at the time. */
  labels: z.record(z.string(), z.string()).optional(),
  /** For a rollout: those of its configuration, before and after. */
  selectors: z.array(z.string()).optional(),
});
export type Provenance = z.infer<typeof provenanceSchema>;
