import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { partConditionSchema } from '../contract/cluster.ts';
import { failureSchema, operationSchema } from '../contract/execution.ts';
import { driftSchema, suspensionSchema } from '../contract/repair.ts';
import { rotationStatusSchema } from '../contract/rotation.ts';
import { homeBackupSchema, hostedBackupSchema } from '../contract/snapshots.ts';
import { takeoverStageSchema } from '../contract/takeover.ts';
import { warningSchema } from '../contract/warnings.ts';
import { bindingSchema } from './binding.ts';
import { rolledOutSchema, standingSchema } from './fleet.ts';
import { storedHealthSchema } from './health.ts';
import { repairCountsSchema } from './recurrence.ts';

const lockSchema = z.object({ runId: z.string(), operation: operationSchema, executionArn: z.string() });

export type Lock = z.infer<typeof lockSchema>;

const lifecycleSchema = z.enum([
  /** Its keys have changed, and no run has yet brought every host to them. */
  'rekeying',
  /** etcd's data may have been replaced. */
  'restoring',
  /** A host may have been cleaned. */
  'destroying',
  /** It belongs to another home. */
  'exported',
]);

/** The one item that says where a cluster stands. Everything else is stored under its id. */
export const clusterSchema = z.object({
  name: z.string(),
  id: z.string(),
  /** Raised each time the lock is taken, so it tells runs apart and never homes. */
  epoch: z.number(),
  /** With `generation`, the marks by which hosts tell a home that is out of date. */
  tenure: z.number().optional(),
  revision: z.number().optional(),
  lock: lockSchema.optional(),
  /** 0 until a spec has passed preflight, which is before any host is written to. */
  generation: z.number(),
  appliedGeneration: z.number(),
  kubernetesVersion: z.string().optional(),
  /** Its spec names a minor alone. */
  followsMinor: z.boolean().optional(),
  /** The last generation that a rollout stored for a new version, and the version that was applied whole before it. */
  upgraded: z.object({ generation: z.number(), from: z.string() }).optional(),
  nodeCount: z.number(),
  bastion: z.object({ endpoint: z.string(), hostKey: z.string() }).optional(),
  site: z.string().optional(),
  /** The last scheduled check found that offline, so its return makes the next one due. */
  awaitsSite: z.boolean().optional(),
  /** Absent while nothing is half done. lifecycle.ts has the transitions. */
  lifecycle: lifecycleSchema.optional(),
  health: storedHealthSchema.optional(),
  /** The kind of the last notice about its health. */
  announcedHealth: z.string().optional(),
  /** Something else built it. */
  linked: z.boolean().optional(),
  /** Set from before an agent is installed until it is gone. `listen` is where an embedded home listens for it. */
  agent: z.object({ listen: z.string().optional() }).optional(),
  parts: z.array(partConditionSchema).optional(),
  labels: z.record(z.string(), z.string()).optional(),
  fleet: standingSchema.optional(),
  rolledOut: rolledOutSchema.optional(),
  /** Without `operation` if a check found it. */
  failure: failureSchema.extend({ operation: operationSchema.optional() }).optional(),
  checkSeconds: z.number().optional(),
  /** In milliseconds since 1970. */
  nextCheckAt: z.number().optional(),
  /** How many checks in a row have found something wrong. */
  troubledChecks: z.number().optional(),
  repairPolicy: z.enum(['repair', 'report', 'suspended']).optional(),
  suspension: suspensionSchema.optional(),
  heldNodes: z.array(z.string()).optional(),
  /** Those that kubeconfigs have needed, which repairs keep in place. */
  bindings: z.array(bindingSchema).optional(),
  /** Counts the changes to the three above, which are made without the lock. */
  steering: z.number().optional(),
  drift: driftSchema.optional(),
  repairCounts: repairCountsSchema.optional(),
  /** Why the schedule no longer repairs it. */
  repairHalt: z.string().optional(),
  rotation: rotationStatusSchema.optional(),
  /** The snapshot that the spec's `restore` names, and the first generation that did. */
  specRestore: z.object({ snapshot: z.string(), generation: z.number() }).optional(),
  takeover: takeoverStageSchema.optional(),
  certificatesExpireAt: z.string().optional(),
  /** The newest backup that the last look at the hosts found. */
  newestBackup: hostedBackupSchema.optional(),
  /** How often the home is to take a backup unasked. */
  homeBackupSeconds: z.number().optional(),
  /** The newest of the home's copies, so that no check or list has to read those. */
  homeBackup: homeBackupSchema.optional(),
  /** When a copy was last tried, in milliseconds since 1970, and why it failed. One that succeeds clears both. */
  homeBackupTriedAt: z.number().optional(),
  homeBackupFailure: z.string().optional(),
  recoveryKeyReadAt: z.string().optional(),
  /** What the last check found. */
  warnings: z.array(warningSchema).optional(),
  /** The kinds among those that the schedule has published. */
  announcedWarnings: z.array(z.string()).optional(),
  /** The ids of those that its last generations were made from, which the home keeps. */
  bundles: z.array(z.string()).optional(),
  destroySeconds: z.number().optional(),
  /** Since when it has been `exported`. */
  exportedAt: z.string().optional(),
});

export type Cluster = z.infer<typeof clusterSchema>;

export function blankCluster(name: string, id: string = randomUUID()): Cluster {
  return { name, id, epoch: 0, generation: 0, appliedGeneration: 0, nodeCount: 0 };
}
