import { z } from 'zod';

export const healthTypeSchema = z.enum([
  'Etcd',
  'API',
  'Components',
  'Nodes',
  'Scheduling',
  'Network',
  'DNS',
]);
export type HealthType = z.infer<typeof healthTypeSchema>;

/** What one kind of use showed, when it was last tried. */
export const healthCheckSchema = z.object({
  type: healthTypeSchema,
  status: z.enum(['True', 'False', 'Unknown']),
  /** `Down` serves nobody, and `Degraded` fails in part. `Stale` was healthy too long ago to say that it still is. */
  reason: z.enum(['Healthy', 'Degraded', 'Down', 'NotObserved', 'Stale']),
  message: z.string(),
  observedAt: z.string(),
});
export type HealthCheck = z.infer<typeof healthCheckSchema>;
