import { gunzipSync, gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { z } from 'zod';
import { isJsonTooDeep } from '../base/nesting.ts';
import { readStored, storedForm } from '../format/forms.ts';
import { FORMAT_VERSION, formatOf, NewerFormatError } from '../format/migrations.ts';
import { type Cluster, clusterSchema } from '../model/cluster.ts';
import { generationSchema } from '../model/generation.ts';
import { nodeRecordSchema } from '../model/node.ts';
import { clusterKeysSchema } from '../pki/cluster-keys.ts';
import { nodeCertificatesSchema } from '../pki/node-certificates.ts';
import { type AgentRecord, agentRecordSchema } from './agents.ts';
import type { ClusterState } from './cluster-state.ts';

const MAX_UNPACKED_BYTES = 64 * 1024 * 1024;

/** All that another home needs to take over a cluster that was applied whole. */
const archiveSchema = z.object({
  format: z.number(),
  cluster: clusterSchema,
  generation: generationSchema,
  /** A linked cluster has none. */
  keys: clusterKeysSchema.optional(),
  secrets: z.record(z.string(), z.string()),
  agent: agentRecordSchema.optional(),
  nodes: z.array(z.object({ record: nodeRecordSchema, certificates: nodeCertificatesSchema })),
});
export type Archive = z.infer<typeof archiveSchema>;
const ARCHIVE = storedForm('archive', archiveSchema);

/** From the JSON value of any format. A schema's error may quote a key, so it must not be shown. */
export function readArchive(value: unknown): Archive {
  return { ...readStored(ARCHIVE, value, formatOf(value)), format: FORMAT_VERSION };
}

/** Compressed JSON in base64. It holds every key of the cluster, unencrypted. */
export async function packArchive(
  cluster: Cluster,
  state: ClusterState,
  agent?: AgentRecord,
): Promise<string> {
  const [generation, keys, secrets, records] = await Promise.all([
    state.generation(),
    state.keys(),
    state.secrets(),
    state.nodes(),
  ]);
  const nodes = await pMap(
    records,
    async (record) => ({ record, certificates: await state.certificates(record.name) }),
    {
      concurrency: 32,
    },
  );
  const archive = ARCHIVE.shape.parse({
    format: FORMAT_VERSION,
    cluster,
    generation,
    keys,
    secrets,
    agent,
    nodes,
  });
  return gzipSync(JSON.stringify(archive)).toString('base64');
}

/** Undefined for anything but an archive. Throws if a newer Keelson wrote it. */
export function unpackArchive(packed: string): Archive | undefined {
  try {
    const json = gunzipSync(Buffer.from(packed, 'base64'), {
      maxOutputLength: MAX_UNPACKED_BYTES,
    }).toString();
    return isJsonTooDeep(json) ? undefined : readArchive(JSON.parse(json));
  } catch (error) {
    if (error instanceof NewerFormatError) throw error;
    // A parser's message could quote a key.
    return undefined;
  }
}

export async function restoreArchive(
  { cluster, generation, keys, secrets, nodes }: Archive,
  state: ClusterState,
): Promise<void> {
  await state.deleteAll();
  await state.putGeneration(cluster.generation, generation);
  if (keys) await state.createKeys(keys);
  for (const [name, value] of Object.entries(secrets)) await state.putSecret(name, value);
  const restoreNode = async ({ record, certificates }: Archive['nodes'][number]): Promise<void> => {
    // After a rollout, a record names an earlier generation, which an archive does not hold.
    await state.putNode({ ...record, generation: cluster.generation });
    await state.putCertificates(record.name, certificates);
  };
  await pMap(nodes, restoreNode, { concurrency: 32 });
}
