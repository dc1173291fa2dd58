import { z } from 'zod';
import { type AuditEntry, findingSchema } from './history.ts';
import { maintenanceSchema } from './maintenance.ts';
import { planSchema } from './plan.ts';
import { recoverySchema } from './recovery.ts';
import { holdingsSchema } from './reset.ts';
import { snapshotSchema } from './snapshots.ts';

export const operationSchema = z.enum([
  'plan',
  'converge',
  'destroy',
  'rollout',
  'configure',
  'snapshot',
  'restore',
  'rotate',
  'takeover',
  'retire',
  'handback',
  'diagnose',
  'check',
  'survey',
  'recover',
  'reset',
  'bind',
  'selftest',
  'maintain',
]);
export type Operation = z.infer<typeof operationSchema>;

export const executionStatusSchema = z.enum(['RUNNING', 'SUCCEEDED', 'FAILED', 'ABORTED', 'TIMED_OUT']);
export type ExecutionStatus = z.infer<typeof executionStatusSchema>;

export const failureSchema = z.object({ step: z.string().optional(), message: z.string() });
export type Failure = z.infer<typeof failureSchema>;

export const executionSchema = z.object({
  id: z.string(),
  cluster: z.string(),
  operation: operationSchema,
  /** It applies no spec, and keeps to the applied generation. */
  repair: z.boolean().optional(),
  /** The snapshot to save or restore. An empty name is made from the id; with none, snapshots are only listed. */
  snapshot: z.string().optional(),
  /** What it does to nodes. */
  maintenance: maintenanceSchema.optional(),
  status: executionStatusSchema,
  requestedBy: z.string(),
  startedAt: z.string(),
  finishedAt: z.string().optional(),
  executionArn: z.string(),
  /** The Step Functions console's page for this execution. Absent when embedded. */
  consoleUrl: z.string().optional(),
  /** The generation that the execution applied. */
  generation: z.number().optional(),
  failure: failureSchema.optional(),
});
export type Execution = z.infer<typeof executionSchema>;

/** Its start, as the trail shows it. */
export function entryFor({
  id,
  cluster,
  operation,
  repair,
  snapshot,
  requestedBy,
  startedAt,
}: Execution): AuditEntry {
  const actions: Partial<Record<Operation, string>> = {
    converge: repair ? 'reconcile' : 'up',
    snapshot: snapshot === undefined ? 'list snapshots' : 'save snapshot',
  };
  const action = actions[operation] ?? operation;
  return { at: startedAt, action, by: requestedBy, cluster, detail: `execution ${id}` };
}

export const executionDetailSchema = executionSchema.extend({
  plan: planSchema.optional(),
  snapshots: z.array(snapshotSchema).optional(),
  /** What a survey found. */
  recovery: recoverySchema.optional(),
  /** What a full diagnosis read from the cluster's API, once it has ended. */
  findings: z.array(findingSchema).optional(),
  /** What a reset found on its host. Absent if that was nothing of Keelson's. */
  holdings: holdingsSchema.optional(),
});
export type ExecutionDetail = z.infer<typeof executionDetailSchema>;

export const progressEventSchema = z.object({
  /** Starts with `at`, so ids sort by time. */
  id: z.string(),
  at: z.string(),
  step: z.string(),
  host: z.string().optional(),
  state: z.enum(['started', 'waiting', 'done', 'failed']),
  message: z.string(),
});
export type ProgressEvent = z.infer<typeof progressEventSchema>;

/** Milliseconds for which an embedded home may hold back a running execution, to answer as soon as it ends. */
export const WAIT_HEADER = 'keelson-wait-ms';

export type MachineName = Operation | 'reconcile' | 'advance';

/** The whole message of the event about a host that gave no facts. */
export const NOT_INSPECTED = 'could not be inspected';
