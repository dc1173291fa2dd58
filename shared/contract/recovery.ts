import { z } from 'zod';
import { roleSchema } from './plan.ts';
import { planRequestSchema } from './requests.ts';
import { recoveryKeySchema } from './snapshots.ts';

/** What a survey of a spec's hosts found, and so what a recovery would do. */
export const recoverySchema = z.object({
  clusterId: z.string(),
  kubernetesVersion: z.string(),
  /** `home` where this home has the cluster and is up to date, so that there is nothing to recover. */
  source: z.enum(['copy', 'files', 'home']),
  /** When the copy was written. */
  savedAt: z.string().optional(),
  /** The keys of etcd's CA and the front proxy's are lost, and those CAs have to be replaced. */
  lacksKeys: z.boolean(),
  /** What has to follow the recovery. */
  next: z.enum(['nothing', 'rotate', 'up']),
  nodes: z.array(
    z.object({
      name: z.string(),
      roles: z.array(roleSchema),
      standing: z.enum(['found', 'skipped', 'empty', 'unlisted', 'new']),
    }),
  ),
  notes: z.array(z.string()),
  /** The highest that any host has seen. */
  seen: z.object({ epoch: z.number(), tenure: z.number(), revision: z.number(), generation: z.number() }),
});
export type Recovery = z.infer<typeof recoverySchema>;

export const surveyRequestSchema = planRequestSchema.extend({
  recoveryKey: recoveryKeySchema.optional().describe('Without it, two CAs have to be replaced.'),
});
export type SurveyRequest = z.infer<typeof surveyRequestSchema>;

export const recoverRequestSchema = surveyRequestSchema.extend({
  survey: z.string().max(64).describe('The id of the survey that found the cluster.'),
});
export type RecoverRequest = z.infer<typeof recoverRequestSchema>;
