import { z } from 'zod';

export const MAX_DRIFT_LISTED = 20;

export const driftSchema = z.object({ since: z.string(), count: z.number(), items: z.array(z.string()) });
export const suspensionSchema = z.object({
  at: z.string(),
  by: z.string(),
  /** The snapshot whose restore suspended it. Flux is then on hold too. */
  restored: z.string().optional(),
});

export const repairStatusSchema = z.object({
  state: z.enum(['Active', 'ReportOnly', 'Suspended', 'Halted']),
  /** Absent where it is the spec's policy that suspends it. */
  suspension: suspensionSchema.optional(),
  /** An embedded home that `keelson serve` does not run has no schedule, whatever `state` says. */
  isUnattended: z.boolean().optional(),
  heldNodes: z.array(z.string()),
  /** What the last check found, and no run has put right since. */
  drift: driftSchema.optional(),
  /** From `resume` only: the repair that takes Flux off hold. */
  executionId: z.string().optional(),
});
export type RepairStatus = z.infer<typeof repairStatusSchema>;

export const suspendRequestSchema = z.strictObject({
  nodes: z
    .array(z.string().max(253))
    .min(1)
    .max(1000)
    .optional()
    .describe('Only these nodes, instead of the cluster.'),
});

export const trustRequestSchema = z.strictObject({
  node: z.string().max(253).optional().describe('Without it, the bastion.'),
  fingerprint: z
    .string()
    .regex(/^SHA256:[A-Za-z0-9+/]{43}$/, 'Must be as ssh-keygen -l prints it: "SHA256:...".'),
});
export type TrustRequest = z.infer<typeof trustRequestSchema>;
