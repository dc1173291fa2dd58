import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { executionSchema } from '../contract/execution.ts';
import { confirmationSchema } from '../contract/requests.ts';
import { rotateRequestSchema } from '../contract/rotation.ts';
import { pairingSchema } from '../spec/versions.ts';
import { bindingSchema } from './binding.ts';
import { assignmentSchema } from './fleet.ts';
import { marksSchema } from './marks.ts';
import { provenanceSchema } from './provenance.ts';

/** Keelson's own record of an execution. It is kept by the cluster's name, and outlives the cluster. */
export const runSchema = executionSchema.extend({
  ...provenanceSchema.shape,
  clusterId: z.string(),
  /** Its caller's grants rest on `labels`, so it may not take the lock once the cluster has others. */
  isHeldToLabels: z.boolean().optional(),
  bindings: z.array(bindingSchema).optional(),
  expectedGeneration: z.number().optional(),
  confirm: confirmationSchema.optional(),
  /** The plan execution that this run is held to. */
  shownPlan: z.string().optional(),
  skipNodes: z.array(z.string()).optional(),
  /** The id of a bundle, or `none`. */
  bundle: z.string().optional(),
  force: z.boolean().optional(),
  /** A repair that nobody asked for, and so nobody watches. */
  scheduled: z.boolean().optional(),
  /** A repair that ends at once if a check finds all well. */
  checksFirst: z.boolean().optional(),
  isImport: z.boolean().optional(),
  /** A destroy that is refused for a cluster that Keelson built. */
  unlink: z.boolean().optional(),
  assignment: assignmentSchema.optional(),
  /** A rollout's, whose draft is the stored spec. With `patches`, each node is patched while it is drained. */
  upgrade: z
    .object({
      rolloutId: z.string(),
      pairing: pairingSchema,
      patches: z.boolean().optional(),
      ignoresRemovedApis: z.boolean().optional(),
    })
    .optional(),
  rotation: rotateRequestSchema.optional(),
  /** The stages after which it went on in a new execution. `executionArn` names the newest. */
  handedOverAt: z.array(z.string()).optional(),
  /** Those to diagnose or maintain, or the one to reset. */
  nodes: z.array(z.string()).optional(),
  /** Confirms a reset of the holdings that have this mark. */
  mark: z.string().optional(),
  /** A diagnosis that also reads etcd, the system pods and the API. */
  full: z.boolean().optional(),
  /** For a takeover, and for its report. */
  inherits: z.enum(['in-place', 'snapshot']).optional(),
  /** The marks by which a recovery takes the hosts, and whether its survey found every key. */
  claim: marksSchema.optional(),
  expectsKeys: z.boolean().optional(),
  /** From the spec's `timeouts`. */
  timeoutSeconds: z.number().optional(),
});

export type Run = z.infer<typeof runSchema>;

/** All that a state machine is told about its run. */
export const runReferenceSchema = z.object({ cluster: z.string(), id: z.string() });

export type RunReference = z.infer<typeof runReferenceSchema>;

let lastIdMs = 0;

/** Each has a millisecond of its own, since the random part would repeat among the hundred of a wave. */
export function newRunId(): string {
  // A clock that was set back is followed.
  const now = Date.now();
  lastIdMs = lastIdMs >= now && lastIdMs < now + 10_000 ? lastIdMs + 1 : now;
  const time = new Date(lastIdMs).toISOString().replace(/\D/g, '');
  return `${time.slice(0, 8)}-${time.slice(8)}-${randomBytes(2).toString('hex')}`;
}
