import { z } from 'zod';
import { agentStatusSchema } from './agent.ts';
import { healthCheckSchema } from './health.ts';
import { partNameSchema, roleSchema } from './plan.ts';
import { repairStatusSchema } from './repair.ts';
import { rotationStatusSchema } from './rotation.ts';
import { backupStatusSchema } from './snapshots.ts';
import { takeoverStageSchema } from './takeover.ts';
import { warningSchema } from './warnings.ts';

export const conditionSchema = z.object({
  type: z.enum(['Ready', 'Reconciling', 'Stalled']),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.number(),
  /** When the evidence for it was seen. */
  observedAt: z.string().optional(),
});
export type Condition = z.infer<typeof conditionSchema>;

export const partConditionSchema = conditionSchema.extend({ type: partNameSchema });
export type PartCondition = z.infer<typeof partConditionSchema>;

export const clusterSummarySchema = z.object({
  name: z.string(),
  id: z.string(),
  generation: z.number(),
  /** The last generation that was applied whole. */
  appliedGeneration: z.number(),
  kubernetesVersion: z.string().optional(),
  /** What this Keelson knows of that minor. Absent for a linked cluster, whose support is its builder's. */
  support: z.object({ endOfSupport: z.string(), newestPatch: z.string() }).optional(),
  nodeCount: z.number(),
  /** When the cluster's health was last observed. */
  checkedAt: z.string().optional(),
  /** The execution that holds the cluster's lock. */
  activeExecution: z.string().optional(),
  conditions: z.array(conditionSchema),
  /** What `Ready` rests on. */
  health: z.array(healthCheckSchema).default([]),
  /** One for each of the add-ons, the agent, kube-vip and Flux that the cluster has. */
  parts: z.array(partConditionSchema).default([]),
  /** Whether something else built it. */
  linked: z.boolean().default(false),
  labels: z.record(z.string(), z.string()).default({}),
  /** Through which it is reached. */
  site: z.object({ name: z.string(), isOnline: z.boolean() }).optional(),
  repair: repairStatusSchema.optional(),
  /** A rotation that has not finished. */
  rotation: rotationStatusSchema.optional(),
  /** When its first certificate or CA expires, as of the last run or check. */
  certificatesExpireAt: z.string().optional(),
  /** For a cluster that Keelson has built. */
  backups: backupStatusSchema.optional(),
  /** Set while RKE's containers are kept. */
  takeover: takeoverStageSchema.optional(),
  /** The snapshot that the spec's `restore` names, once it has been restored. */
  restoredBySpec: z.string().optional(),
  warnings: z.array(warningSchema).default([]),
  /** What is worth knowing and needs no haste, such as a newer patch. */
  notes: z.array(z.string()).default([]),
});
export type ClusterSummary = z.infer<typeof clusterSummarySchema>;

export const nodeStatusSchema = z.object({
  name: z.string(),
  address: z.string(),
  roles: z.array(roleSchema),
  state: z.enum(['Pending', 'Ready', 'NotReady', 'Failed']),
  message: z.string().optional(),
  kubeletVersion: z.string().optional(),
  os: z.string(),
  hostKey: z.string(),
});
export type NodeStatus = z.infer<typeof nodeStatusSchema>;

export const clusterStatusSchema = clusterSummarySchema.extend({
  nodes: z.array(nodeStatusSchema),
  bastionHostKey: z.string().optional(),
  agent: agentStatusSchema.optional(),
});
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

const hostsSchema = z.array(z.object({ address: z.string(), nodeName: z.string() }));

/** For a linked cluster, what only its builder knows is empty. */
export const outputsSchema = z.object({
  id: z.string().optional(),
  agentNamespace: z.string().optional(),
  agentRuntimeId: z.string().optional(),
  agentExternallyManaged: z.boolean().optional(),
  lastHeartbeat: z.string().optional(),
  /** The public halves of Flux's SSH keys, by configuration. */
  repositoryPublicKeys: z.record(z.string(), z.string()).optional(),
  apiServerUrl: z.string(),
  caCrt: z.string(),
  clientCert: z.string(),
  clientKey: z.string(),
  kubeAdminUser: z.string(),
  kubeConfigYaml: z.string(),
  clusterCidr: z.string(),
  clusterDomain: z.string(),
  clusterDnsServer: z.string(),
  etcdHosts: hostsSchema,
  controlPlaneHosts: hostsSchema,
  workerHosts: hostsSchema,
  runningSystemImages: z.record(z.string(), z.string()),
  internalKubeConfigYaml: z.string().optional(),
  /** The nodes that were not Ready when they were last seen. */
  inactiveHosts: hostsSchema.optional(),
  /** Without their private keys. */
  certificates: z.array(z.object({ id: z.string(), certificate: z.string() })).optional(),
  /** The spec, with its defaults, and with its secrets masked. */
  rkeClusterYaml: z.string().optional(),
  /** Those two as JSON, in the outline of RKE's state file. RKE cannot use it. */
  rkeState: z.string().optional(),
});
export type Outputs = z.infer<typeof outputsSchema>;
