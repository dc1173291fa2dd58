import { z } from 'zod';
import type { KubeObject } from '../base/kube-object.ts';
import { CONTROLLERS, SCOPES } from '../spec/blocks/flux.ts';

const strings = z.record(z.string(), z.string());

export const kubeObjectSchema: z.ZodType<KubeObject> = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    labels: strings.optional(),
    annotations: strings.optional(),
  }),
});

/** A configuration or an extension, rendered. */
const unitSchema = z.object({
  role: z.enum(['configuration', 'extension']),
  name: z.string(),
  scope: z.enum(SCOPES),
  /** Holds its objects. */
  namespace: z.string(),
  /** In the order in which they are applied. */
  objects: z.array(kubeObjectSchema),
  /** The Secret among them that still lacks its `identity`, which Keelson generates. */
  deployKeySecret: z.string().optional(),
  /** How long a run waits for it to become compliant, if it does. */
  waitSeconds: z.number().optional(),
  /** Shown in its status. */
  properties: strings,
});
export type Unit = z.infer<typeof unitSchema>;

const installationSchema = z.object({
  version: z.string(),
  /** SHA-256 of upstream's manifest. */
  digest: z.string(),
  controllers: z.array(z.enum(CONTROLLERS)),
  settingsRevision: z.number(),
  objects: z.array(kubeObjectSchema),
  /** The objects but the CRDs, before they were patched, so that changing a setting needs no download. */
  upstream: z.array(kubeObjectSchema),
});
export type Installation = z.infer<typeof installationSchema>;

/** What a generation keeps of Flux, so that a repair needs no download and takes no newer default. */
export const storedFluxSchema = z.object({
  installation: installationSchema.optional(),
  /** The controllers that the units need of a Flux that someone else installed. */
  borrowed: z.array(z.enum(CONTROLLERS)).optional(),
  units: z.array(unitSchema).default([]),
});
export type StoredFlux = z.infer<typeof storedFluxSchema>;

/** As the spec has it, and as a removal is confirmed: `flux/apps`. */
export function titleOf({ role, name }: { role: string; name: string }): string {
  return `${role === 'extension' ? 'extensions' : 'flux'}/${name}`;
}

export function objectsOf({ installation, units }: StoredFlux): KubeObject[] {
  return [...(installation?.objects ?? []), ...units.flatMap((unit) => unit.objects)];
}
