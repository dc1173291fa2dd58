import { z } from 'zod';

/** An event of Step Functions' history, with its details brought to one level. It holds no secret. */
export const historyEventSchema = z.object({
  id: z.number(),
  /** The event that led to this one, which is how the branches of a Map or a Parallel are told apart. */
  previousEventId: z.number(),
  at: z.string(),
  /** As Step Functions names it, such as `TaskStateEntered` or `LambdaFunctionFailed`. */
  type: z.string(),
  /** The state, on the events that enter or leave one, and on a Map's iterations. */
  name: z.string().optional(),
  index: z.number().optional(),
  input: z.string().optional(),
  output: z.string().optional(),
  error: z.string().optional(),
  cause: z.string().optional(),
});
export type HistoryEvent = z.infer<typeof historyEventSchema>;

export const definitionSchema = z.object({
  definition: z.record(z.string(), z.unknown()).describe('The state machine, in the Amazon States Language.'),
});

/** Something that was done without an execution, such as reading a kubeconfig. */
export const auditEntrySchema = z.object({
  at: z.string(),
  action: z.string(),
  by: z.string(),
  cluster: z.string().optional().describe('Absent for what was done to the home itself.'),
  detail: z.string().optional(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

export const storedSpecSchema = z.object({
  generation: z.number(),
  yaml: z.string().describe('With its defaults, and with its secrets masked.'),
  changedSecrets: z
    .array(z.string())
    .optional()
    .describe('With `since`: the masked fields that have another value than then.'),
});
export type StoredSpec = z.infer<typeof storedSpecSchema>;

export const diagnoseRequestSchema = z.strictObject({
  nodes: z.array(z.string().max(253)).max(1000).optional().describe('By default, every node.'),
  full: z
    .boolean()
    .optional()
    .describe("Also etcd's status, system pods' logs, and the API's nodes, pods and events."),
});

/** A text, with its secrets masked, and the name of a file for it. */
export const findingSchema = z.object({ name: z.string(), text: z.string() });
export type Finding = z.infer<typeof findingSchema>;

export const hostDiagnosisSchema = z.object({
  host: z.string(),
  /** Why the host could not be read. */
  error: z.string().optional(),
  /** Its clock, disks, memory and addresses. */
  system: z.string().optional(),
  units: z.array(z.object({ name: z.string(), state: z.string(), status: z.string(), journal: z.string() })),
  /** In a full diagnosis: what this host's member of etcd says, and the logs of its system pods. */
  etcd: z.string().optional(),
  pods: z.array(findingSchema).optional(),
});
export type HostDiagnosis = z.infer<typeof hostDiagnosisSchema>;
