import { z } from 'zod';
import { storedForm } from '../format/forms.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { storedSpecSchema } from '../spec/stored.ts';
import { releaseSchema } from '../spec/versions.ts';
import { storedAgentSchema } from './agent.ts';
import { usedBundleSchema } from './bundle.ts';
import { etcdOriginSchema } from './etcd.ts';
import { pinSchema } from './fleet.ts';
import { storedFluxSchema } from './flux.ts';
import { manifestSchema } from './manifests.ts';
import { measuresSchema } from './measures.ts';

/** A spec with nothing left to resolve: its internal addresses, versions, images and digests are fixed. */
export const generationSchema = z.object({
  spec: storedSpecSchema,
  release: releaseSchema,
  /** SHA-256 by upstream URL. */
  digests: z.record(z.string(), z.string()),
  /** Where its hosts get programs and images from, in place of downloading them. */
  bundle: usedBundleSchema.optional(),
  /** A digest of what was rendered from it. */
  rendering: z.string(),
  /** Each node's share of that, so that a repair can go on without a node. It is empty for a node that was skipped. */
  hostDigests: z.array(z.string()),
  /** Tells a linked cluster from another that comes to have its address. */
  clusterUid: z.string().optional(),
  etcd: etcdOriginSchema.optional(),
  /** The format in which the hosts' timers seal the keys into backups. A repair keeps to it. */
  backupFormat: z.number().optional(),
  measures: measuresSchema.optional(),
  /** By node, after a takeover in place. */
  dockerSockets: z.record(z.string(), z.string()).optional(),
  /** The nodes that were removed without being cleaned, and may not register again. */
  departed: z.array(z.string()).optional(),
  manifests: z.array(manifestSchema).optional(),
  agent: storedAgentSchema.optional(),
  flux: storedFluxSchema.optional(),
  /** The fleet's configurations that `flux` was rendered from, besides the spec's own. */
  fleet: z.array(pinSchema).optional(),
});
export type Generation = z.infer<typeof generationSchema>;
export const GENERATION = storedForm('generation', generationSchema);

/** The part of a generation that the hosts' files and the cluster's objects follow from. */
export type Blueprint = Pick<
  Generation,
  'spec' | 'release' | 'etcd' | 'backupFormat' | 'measures' | 'bundle'
>;

export function controlPlanesOf(spec: Spec): NodeSpec[] {
  return spec.nodes.filter((node) => node.role.includes('controlplane'));
}
