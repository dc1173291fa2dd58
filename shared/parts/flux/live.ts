// Flux's objects as a cluster has them.
import { z } from 'zod';
import type { KubeClient } from '../../kube/client.ts';
import { liveObjectSchema } from '../../kube/owned.ts';
import { collectionPath, type Kind } from './kinds.ts';

/** Flux reconciles an object at once when this changes, and copies it to `status.lastHandledReconcileAt`. */
export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

const referenceSchema = z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() });

const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTransitionTime: z.string().optional(),
  observedGeneration: z.number().optional(),
});

export const fluxObjectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: liveObjectSchema.shape.metadata.extend({ generation: z.number() }),
  spec: z
    .object({
      suspend: z.boolean().optional(),
      type: z.string().optional(),
      sourceRef: referenceSchema.optional(),
      chartRef: referenceSchema.optional(),
    })
    .default({}),
  status: z
    .object({
      observedGeneration: z.number().default(-1),
      conditions: z.array(conditionSchema).default([]),
      lastHandledReconcileAt: z.string().optional(),
      artifact: z.object({ revision: z.string(), lastUpdateTime: z.string().optional() }).optional(),
      lastAppliedRevision: z.string().optional(),
      observedSourceArtifactRevision: z.string().optional(),
      inventory: z.object({ entries: z.array(z.object({ id: z.string() })).nullish() }).optional(),
      history: z
        .array(
          z.object({
            version: z.number().optional(),
            chartVersion: z.string().optional(),
            status: z.string().optional(),
          }),
        )
        .default([]),
      helmChart: z.string().optional(),
      failures: z.number().default(0),
      installFailures: z.number().default(0),
      upgradeFailures: z.number().default(0),
    })
    .prefault({}),
});
export type FluxObject = z.infer<typeof fluxObjectSchema>;

/** A kind whose CRD is not installed has no objects. */
export async function listFlux(kube: KubeClient, kinds: Kind[], namespace?: string): Promise<FluxObject[]> {
  return (
    await Promise.all(kinds.map((kind) => kube.list(collectionPath(kind, namespace), fluxObjectSchema)))
  ).flat();
}
