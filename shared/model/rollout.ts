// The stored forms of a rollout, whatever it rolls out.
import { z } from 'zod';
import { rolloutTargetSchema } from '../contract/fleet.ts';
import { confirmationSchema } from '../contract/requests.ts';
import { policySchema, stagedSummarySchema, targetStateSchema } from '../contract/staged.ts';
import { pairingSchema } from '../spec/versions.ts';
import { assignmentSchema } from './fleet.ts';

/** All that is needed to start one run, as often as it takes. */
const orderSchema = z.object({
  purpose: z.enum(['configure', 'upgrade', 'patch', 'apply', 'look']),
  /** The one that the cluster was at. */
  generation: z.number().optional(),
  version: z.string().optional(),
});
export type Order = z.infer<typeof orderSchema>;

/** `executionId`, `status` and `order` are those of the latest run. */
const targetSchema = rolloutTargetSchema.extend({
  /** Absent for a cluster that is yet to be made. */
  clusterId: z.string().optional(),
  /** What its removal was confirmed against, or its plan was made against. */
  expectedGeneration: z.number().optional(),
  plan: z.string().optional(),
  confirm: confirmationSchema.optional(),
  /** Absent until its wave has begun. */
  state: targetStateSchema.optional(),
  waitsFor: z.enum(['lock', 'window', 'cluster']).optional(),
  order: orderSchema.optional(),
  /** The run is noted, and may not have been started. */
  isClaimed: z.boolean().optional(),
  /** When a run began that failed before it had changed anything. Times are in milliseconds since 1970. */
  refusedAt: z.number().optional(),
  /** When its last change ended, and when its health was last looked at. */
  changedAt: z.number().optional(),
  lookedAt: z.number().optional(),
  isPatched: z.boolean().optional(),
});
export type Target = z.infer<typeof targetSchema>;

export const waveSchema = z.object({
  /** From 1. */
  number: z.number(),
  /** Raised by each write after the first. */
  version: z.number().optional(),
  /** For a fleet configuration. */
  assignment: assignmentSchema.optional(),
  targets: z.array(targetSchema),
});
export type Wave = z.infer<typeof waveSchema>;

const taskSchema = z.object({
  kind: z.enum(['upgrade', 'patch', 'apply']),
  /** Absent where each cluster goes to the release of its own minor. */
  to: z.string().optional(),
  /** One for each minor, oldest first. */
  pairings: z.array(pairingSchema),
  patches: z.boolean().optional(),
  ignoresRemovedApis: z.boolean().optional(),
});
export type Task = z.infer<typeof taskSchema>;

/** Those of the grants that it rests on, or the one for every cluster. It touches no cluster that they do not select. */
const selectors = z.array(z.string());

export const stagedSchema = stagedSummarySchema.extend({
  /** Raised by each write. */
  version: z.number(),
  task: taskSchema,
  selectors,
  soakSeconds: z.number(),
  approveAfter: z.array(z.number()),
  /** The last wave that has ended, and the last after which it was told to go on. */
  reached: z.number(),
  approved: z.number(),
  ignoresWindows: z.boolean().optional(),
  /** Bad news of a cluster from before this is looked into again. */
  resumedAt: z.number(),
  /** The one execution that may advance it. */
  driver: z.string(),
});
export type Staged = z.infer<typeof stagedSchema>;

export const storedPolicySchema = policySchema.extend({
  selectors,
  /** The releases of a rollout of its that was cancelled. It does not try those again. */
  declined: z.array(z.string()).optional(),
});
export type StoredPolicy = z.infer<typeof storedPolicySchema>;
