import { z } from 'zod';
import { rotateRequestSchema } from './rotation.ts';
import { warningSchema } from './warnings.ts';

export const roleSchema = z.enum(['etcd', 'controlplane', 'worker']);

/** The order in which a host is worked on. `node` covers what every host runs: the runtime, kubelet and network. */
export const phaseSchema = z.enum(['prepare', 'etcd', 'controlplane', 'node', 'kube-vip']);
export type Phase = z.infer<typeof phaseSchema>;

export const changeSchema = z.object({
  phase: phaseSchema,
  action: z.enum(['install', 'start', 'restart', 'update', 'remove', 'stop']),
  subject: z.string(),
  /** Paths and causes. Never a file's content, which may be secret. */
  details: z.array(z.string()),
});
export type Change = z.infer<typeof changeSchema>;

export const CHANGE_SIGNS: Record<Change['action'], '+' | '~' | '-'> = {
  install: '+',
  start: '~',
  restart: '~',
  update: '~',
  remove: '-',
  stop: '-',
};

export const hostPlanSchema = z.object({
  name: z.string(),
  address: z.string(),
  roles: z.array(roleSchema),
  isNew: z.boolean(),
  changes: z.array(changeSchema),
});
export type HostPlan = z.infer<typeof hostPlanSchema>;

/** What is applied to a running cluster. Each part fails by itself, and has a condition of its own. */
export const partNameSchema = z.enum(['Addons', 'Agent', 'KubeVip', 'Flux']);
export type PartName = z.infer<typeof partNameSchema>;

const deferralSchema = z.object({ host: z.string(), subject: z.string(), reason: z.string() });
export type Deferral = z.infer<typeof deferralSchema>;

const namesSchema = z.array(z.string());

/** In the order of the work: `lost` members are removed, `joining` ones added singly, and `leaving` ones removed. */
const membershipChangeSchema = z.object({ lost: namesSchema, joining: namesSchema, leaving: namesSchema });
export type MembershipChange = z.infer<typeof membershipChangeSchema>;

const wavesSchema = z.array(z.array(z.string()));

/** The subject of a change to a node's labels and taints. */
export const NODE_OBJECT = 'Node object';

const evictionSchema = z.object({
  node: z.string(),
  /** Such as `its removal`. */
  cause: z.string(),
  /** A pod without an owner is not started again. */
  pods: z.array(z.object({ name: z.string(), owner: z.string().optional() })),
  ignoresBudgets: z.boolean().optional(),
});
export type Eviction = z.infer<typeof evictionSchema>;

const unknownSchema = z.object({ subject: z.string(), reason: z.string() });
export type Unknown = z.infer<typeof unknownSchema>;

/** The subject that is unknown when no API server could be asked. */
export const WHOLE_CLUSTER = "the cluster's Nodes, pods and other objects";

export const planSchema = z.object({
  /** For a plan that was made to be shown: its execution, which an apply names to be held to it. */
  id: z.string().optional(),
  cluster: z.string(),
  /** The generation that the plan was made against; 0 for a cluster that does not exist yet. */
  generation: z.number(),
  kubernetesVersion: z.string(),
  hasChanges: z.boolean(),
  /** Only hosts that change. */
  hosts: z.array(hostPlanSchema),
  waves: z.object({
    prepare: wavesSchema,
    etcd: wavesSchema,
    controlplane: wavesSchema,
    node: wavesSchema,
    'kube-vip': wavesSchema.optional(),
  }),
  addons: z.array(
    z.object({ action: z.enum(['apply', 'remove']), object: z.string(), part: partNameSchema.optional() }),
  ),
  removals: z.array(z.string()),
  /** Those of the removals whose hosts cannot be reached, or are skipped. */
  uncleaned: namesSchema.optional(),
  /** The nodes that are drained before their kubelet restarts. */
  drains: namesSchema.optional(),
  /** The nodes that the spec's gates have to let go. One that is down already is not held back. */
  gated: namesSchema.optional(),
  evictions: z.array(evictionSchema).optional(),
  /** What could not be seen. The plan says nothing about it beyond what follows from the spec. */
  unknown: z.array(unknownSchema).optional(),
  /** What goes from inside the cluster with its data, such as `flux/apps`. It is confirmed like a node's removal. */
  prunes: z.array(z.string()).optional(),
  /** The host that saves a snapshot of etcd before anything changes. */
  snapshotOn: z.string().optional(),
  etcdMembers: membershipChangeSchema.optional(),
  /** The hosts that are left alone: on request, or by a repair because they are on hold or cannot be inspected. */
  skipped: z.array(z.string()).optional(),
  /** The restarts and evictions that a repair leaves for later. */
  deferred: z.array(deferralSchema).optional(),
  /** The snapshot that replaces etcd's data. */
  restores: z.string().optional(),
  /** The rotations that the spec newly asks for. `keelson up` starts them once it has applied it. */
  rotations: z.array(rotateRequestSchema).optional(),
  /** The pods that a takeover does not wait for, since they were not ready before it. */
  unreadyPods: z.array(z.string()).optional(),
  /** When the first certificate or CA will expire, once the plan is applied. */
  certificatesExpireAt: z.string().optional(),
  /** How the spec differs from the stored one. A value is JSON, with secrets masked, and absent where the field is unset. */
  differences: z
    .array(z.object({ path: z.string(), before: z.string().optional(), after: z.string().optional() }))
    .optional(),
  notes: z.array(z.string()),
  warnings: z.array(warningSchema).optional(),
});
export type Plan = z.infer<typeof planSchema>;

/** The run then brings every Node and object to the spec, once an API server answers. */
export function isClusterUnseen({ unknown = [] }: Pick<Plan, 'unknown'>): boolean {
  return unknown.some(({ subject }) => subject === WHOLE_CLUSTER);
}
