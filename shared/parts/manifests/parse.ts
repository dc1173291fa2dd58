import { z } from 'zod';
import type { KubeObject } from '../../base/kube-object.ts';
import { parseKubeYaml } from '../../spec/kube-yaml.ts';
import { DocumentError } from '../../spec/syntax.ts';

export const MAX_OBJECTS = 1000;

const strings = z.record(z.string(), z.string()).nullish();
const segment = z.string().regex(/^(?!\.\.?$)[^/%\s]+$/);

/** It drops what the server writes, which manifests that were exported from a cluster are full of. */
const metadataSchema = z.object({
  name: segment,
  namespace: segment.or(z.literal('')).nullish(),
  labels: strings,
  annotations: strings,
  finalizers: z.array(z.string()).nullish(),
});
const objectSchema = z.looseObject({
  apiVersion: z.string().regex(/^([a-z0-9][a-z0-9.-]*\/)?v\w+$/),
  kind: z.string().regex(/^\w+$/),
  metadata: metadataSchema,
});
const listSchema = z.object({ kind: z.string().endsWith('List'), items: z.array(z.unknown()) });
const secretSchema = z.object({ data: strings, stringData: strings });

function checked<Value>(schema: z.ZodType<Value>, value: unknown, line: number): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  // A third part would be a key of the user's.
  const [issue] = result.error.issues;
  const [first, second] = issue?.path ?? [];
  const field = first === 'metadata' && second ? `metadata.${String(second)}` : String(first);
  const isInMap = issue?.path.length === (first === 'metadata' ? 3 : 2) && second !== 'finalizers';
  if (isInMap && issue.code === 'invalid_type')
    throw new DocumentError(
      line,
      `starts an object with a value in ${field} that is not text. Quote it, as in "true" or "1"`,
    );
  throw new DocumentError(
    line,
    first
      ? `starts an object whose ${field} is missing or not valid`
      : 'starts something that is no Kubernetes object',
  );
}

function objectOf(value: unknown, line: number): KubeObject {
  const { status, metadata, ...rest } = checked(objectSchema, value, line);
  const given = Object.entries(metadata).filter(([, field]) => field);
  const object = { ...rest, metadata: { ...Object.fromEntries(given), name: metadata.name } };
  if (object.kind !== 'Secret' || object.apiVersion !== 'v1') return object;
  // stringData is never read back, and so could not be compared.
  const { data, stringData } = checked(secretSchema, object, line);
  const encoded = Object.entries(stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(text).toString('base64'),
  ]);
  const { stringData: _, ...secret }: KubeObject = object;
  return { ...secret, data: { ...data, ...Object.fromEntries(encoded) } };
}

/** Throws a `DocumentError`. A manifest without objects is one, so that an empty download never means removal. */
export function parseManifest(text: string): KubeObject[] {
  const objects = parseKubeYaml(text).flatMap(({ value, line }) =>
    (listSchema.safeParse(value).data?.items ?? [value]).map((item) => objectOf(item, line)),
  );
  if (objects.length === 0) throw new DocumentError(1, 'starts a manifest that holds no object');
  if (objects.length > MAX_OBJECTS)
    throw new DocumentError(1, `starts a manifest of more than the limit of ${MAX_OBJECTS} objects`);
  return objects;
}
