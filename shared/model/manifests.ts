import { z } from 'zod';
import type { KubeObject } from '../base/kube-object.ts';

const objectSchema: z.ZodType<KubeObject> = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

/** What a generation keeps of an add-on, so that a repair needs no download and takes no newer default. */
export const manifestSchema = z.object({
  /** The field of the spec that asks for it. */
  field: z.string(),
  /** In the order in which they are applied. */
  objects: z.array(objectSchema),
  /** For one that Keelson patches: upstream's file, as gzip in base64. */
  upstream: z.object({ url: z.string(), digest: z.string(), packed: z.string() }).optional(),
});
export type Manifest = z.infer<typeof manifestSchema>;

export function objectsOf(manifests: Manifest[] = []): KubeObject[] {
  return manifests.flatMap(({ objects }) => objects);
}

/** Whether Keelson offers the add-on, and so answers for its pods. Traefik's objects come from no upstream file. */
export function isOffered({ field, upstream }: Manifest): boolean {
  return upstream !== undefined || field === 'ingress';
}

/** Where RKE's add-on jobs put an object that names no namespace. */
export const DEFAULT_NAMESPACE = 'kube-system';

export function groupOf({ apiVersion }: KubeObject): string {
  return apiVersion.includes('/') ? apiVersion.replace(/\/.*/, '') : '';
}

export function identityOf(object: KubeObject): string {
  const { name, namespace = DEFAULT_NAMESPACE } = object.metadata;
  return [groupOf(object), object.kind, namespace, name].join('/');
}
