// Rollouts that may last weeks: upgrades, patches and folders of specs.
import { z } from 'zod';
import { confirmationSchema, shownPlanSchema } from './requests.ts';
import { isSelector, SELECTOR_SYNTAX } from './selector.ts';

export const MAX_SPECS = 200;
const MAX_SOAK_SECONDS = 30 * 86_400;

const names = z.array(z.string().max(253)).max(5000);
const version = z.string().max(20);
const selector = z.string().max(1000).refine(isSelector, SELECTOR_SYNTAX);

export const paceSchema = z.strictObject({
  waves: z
    .array(z.string().max(1000))
    .max(50)
    .optional()
    .describe('Counts, percentages and selectors. By default 1, then 25%.'),
  soakSeconds: z
    .int()
    .min(0)
    .max(MAX_SOAK_SECONDS, 'Must be at most 30 days.')
    .optional()
    .describe('How long each cluster has to stay healthy. By default 600, and 0 for specs.'),
  approveAfter: z
    .array(z.int().min(1))
    .max(50)
    .default([])
    .describe('The waves after which it waits for an approval.'),
});

const taskSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('upgrade'),
    to: version.describe('A release, or a minor for its newest known patch.'),
    via: z
      .array(version)
      .max(20)
      .default([])
      .describe('Releases for the minors in between, in place of their newest patches.'),
    patch: z.boolean().optional().describe('Also patch the hosts, in the same pass.'),
    ignoreRemovedApis: z.boolean().optional(),
  }),
  z.strictObject({ kind: z.literal('patch') }),
  z.strictObject({
    kind: z.literal('apply'),
    specs: z
      .array(
        z.strictObject({
          name: z.string().max(63),
          spec: z.record(z.string(), z.unknown()),
          plan: shownPlanSchema,
          confirm: confirmationSchema.optional(),
        }),
      )
      .min(1)
      .max(MAX_SPECS),
  }),
]);

export const stagedRequestSchema = paceSchema.extend({
  task: taskSchema,
  selector: selector.optional().describe('By default, every cluster that the caller may operate.'),
  only: names.optional().describe('Only these clusters.'),
  skip: names.default([]).describe('Clusters that it leaves alone.'),
  ignoreWindows: z.boolean().optional(),
  expectedDigest: z.string().max(64).optional().describe("Refuse unless this is the preview's digest."),
});
export type StagedRequest = z.input<typeof stagedRequestSchema>;

export const stagedPreviewSchema = z.object({
  title: z.string(),
  soakSeconds: z.number(),
  approveAfter: z.array(z.number()),
  clusters: z.array(
    z.object({
      cluster: z.string(),
      version: z.string().optional().describe('The one that it runs.'),
      steps: z
        .array(z.string())
        .describe('Each release on its way, `patch` and `apply`. Empty if it needs nothing.'),
      wave: z.number().optional().describe('From 1. Absent if the rollout leaves the cluster alone.'),
      note: z.string().optional().describe('Why it is left alone, or would have to wait as things stand.'),
    }),
  ),
  digest: z.string().describe('For `expectedDigest`.'),
});
export type StagedPreview = z.infer<typeof stagedPreviewSchema>;

export const targetStateSchema = z.enum([
  'Pending',
  'Waiting',
  'Running',
  'Soaking',
  'Passed',
  'Failed',
  'Skipped',
]);
export type TargetState = z.infer<typeof targetStateSchema>;

export const stagedSummarySchema = z.object({
  id: z.string(),
  title: z.string(),
  state: z
    .enum(['Running', 'Waiting', 'AwaitingApproval', 'Paused', 'Halted', 'Succeeded', 'Cancelled'])
    .describe('`Waiting`: nothing can be done for now, and the schedule goes on with it.'),
  message: z.string().optional(),
  selector: z.string().optional(),
  policy: z.string().optional().describe('The policy that started it.'),
  requestedBy: z.string(),
  startedAt: z.string(),
  finishedAt: z.string().optional(),
});
export type StagedSummary = z.infer<typeof stagedSummarySchema>;

const stagedTargetSchema = z.object({
  cluster: z.string(),
  state: targetStateSchema.default('Pending'),
  message: z.string().optional(),
  executionId: z.string().optional().describe("The latest that it started, among the cluster's executions."),
});

export const stagedDetailSchema = stagedSummarySchema.extend({
  waves: z.array(z.array(stagedTargetSchema)),
  soakSeconds: z.number(),
  approveAfter: z.array(z.number()),
  approved: z.number().describe('The last wave after which it was told to go on.'),
});
export type StagedDetail = z.infer<typeof stagedDetailSchema>;

export const steeringSchema = z.discriminatedUnion('action', [
  z.strictObject({ action: z.enum(['pause', 'approve', 'cancel']) }),
  z.strictObject({
    action: z.literal('resume'),
    skip: names.default([]).describe('Clusters to go on without.'),
  }),
]);
export type Steering = z.input<typeof steeringSchema>;

export const policyRequestSchema = paceSchema.extend({ selector: selector.optional() });
export type PolicyRequest = z.input<typeof policyRequestSchema>;

export const policySchema = z.object({
  name: z.string(),
  selector: z.string().optional(),
  waves: z.array(z.string()),
  soakSeconds: z.number(),
  approveAfter: z.array(z.number()),
  requestedBy: z.string(),
});
export type Policy = z.infer<typeof policySchema>;

/** What the executions that advance it have in place of a cluster's name. */
export function stagedSubject(id: string): string {
  return `rollout_${id}`;
}

export function hasEnded({ state }: Pick<StagedSummary, 'state'>): boolean {
  return state === 'Succeeded' || state === 'Cancelled';
}
