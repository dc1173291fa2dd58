import { z } from 'zod';
import { type Cluster, clusterSchema } from '../../model/cluster.ts';
import { type Generation, generationSchema } from '../../model/generation.ts';
import { nodeRecordSchema } from '../../model/node.ts';
import { clusterKeysSchema } from '../../pki/cluster-keys.ts';
import { nodeCertificatesSchema } from '../../pki/node-certificates.ts';
import { type AgentRecord, agentRecordSchema } from '../../store/agents.ts';
import type { ClusterState } from '../../store/cluster-state.ts';

/** What stays true of a cluster in any home. The rest of its item is what one home has seen or done. */
export const lastingSchema = clusterSchema.pick({
  revision: true,
  generation: true,
  appliedGeneration: true,
  kubernetesVersion: true,
  nodeCount: true,
  labels: true,
  fleet: true,
  rolledOut: true,
  checkSeconds: true,
  repairPolicy: true,
  suspension: true,
  heldNodes: true,
  bindings: true,
  rotation: true,
  lifecycle: true,
  specRestore: true,
  takeover: true,
  certificatesExpireAt: true,
  homeBackupSeconds: true,
  destroySeconds: true,
});

/** All that a home needs to manage a cluster, but for the certificates that the hosts hold themselves. */
export const heldStateSchema = z.object({
  cluster: lastingSchema,
  /** By number: the newest, the last that was applied whole, and those that name a node which is still to be removed. */
  generations: z.record(z.string(), generationSchema),
  keys: clusterKeysSchema,
  secrets: z.record(z.string(), z.string()),
  agent: agentRecordSchema.optional(),
  nodes: z.array(nodeRecordSchema),
  /** By node, those that could not be issued again without the recovery key, and may not have reached their host. */
  certificates: z.record(z.string(), nodeCertificatesSchema),
});
export type HeldState = z.infer<typeof heldStateSchema>;

export const INTERNAL_CERTIFICATES = ['etcd', 'apiserver-etcd-client', 'front-proxy-client'];

export function newestOf({ cluster, generations }: HeldState): Generation {
  const newest = generations[cluster.generation];
  if (!newest) throw new Error(`Generation ${cluster.generation} is missing from the cluster's state.`);
  return newest;
}

export async function gatherState(
  cluster: Cluster,
  state: ClusterState,
  agent?: AgentRecord,
): Promise<HeldState> {
  const [newest, keys, secrets, records] = await Promise.all([
    state.generation(cluster.generation),
    state.keys(),
    state.secrets(),
    state.nodes(),
  ]);
  const named = new Set(newest?.spec.nodes.map((node) => node.hostname_override));
  const nodes = records.map((record) =>
    named.has(record.name) ? { ...record, generation: cluster.generation } : record,
  );
  const numbers = new Set([
    cluster.generation,
    cluster.appliedGeneration,
    ...nodes.map(({ generation }) => generation),
  ]);
  numbers.delete(0);
  const generations = [...numbers].map(async (number) => [number, await state.generation(number)]);
  const certificates = records
    .filter(({ roles }) => roles.some((role) => role !== 'worker'))
    .map(async ({ name }) => {
      const all = Object.entries(await state.certificates(name));
      return [name, Object.fromEntries(all.filter(([kind]) => INTERNAL_CERTIFICATES.includes(kind)))];
    });
  if (!keys || !newest) throw new Error("The cluster's spec or keys are missing from the stored state.");
  return {
    cluster: lastingSchema.parse(cluster),
    generations: Object.fromEntries(await Promise.all(generations)),
    keys,
    secrets,
    agent,
    nodes,
    certificates: Object.fromEntries(await Promise.all(certificates)),
  };
}
