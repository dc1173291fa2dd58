// A bundle holds all that a cluster's hosts would download or pull. Its manifest names every byte of it by digest.

import { z } from 'zod';

/** As base64, a part fits into one request. Bundles that were made depend on it. */
export const BUNDLE_PART_BYTES = 2 * 1024 * 1024;
export const MAX_BUNDLE_BYTES = 16 * 1024 ** 3;
export const BUNDLE_FORMAT = 1;
/** In place of an id, for hosts to download and pull again. */
export const NO_BUNDLE = 'none';

export const digestSchema = z.string().regex(/^[0-9a-f]{64}$/, 'Must be a SHA-256 in hexadecimal.');

export const bundleChoiceSchema = z
  .union([digestSchema, z.literal(NO_BUNDLE)])
  .describe("The id of a bundle that was uploaded, or `none`. By default, the cluster's last one.");

const contentSchema = z.object({
  sha256: digestSchema,
  bytes: z.int().min(0),
  parts: z.array(digestSchema).describe('The SHA-256 of each 2 MiB.'),
});
export type Content = z.infer<typeof contentSchema>;

/** Its content is an OCI image layout in a tar. */
export const bundledImageSchema = z.object({
  name: z
    .string()
    .regex(/^[\w][\w.:/@[\]-]{0,499}$/)
    .describe('In full, as containerd knows it.'),
  architecture: z.enum(['amd64', 'arm64']),
  digest: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/)
    .describe("Of the image's manifest."),
  ...contentSchema.shape,
});

export function contentsOf({ files, images }: { files: Content[]; images: Content[] }): Content[] {
  return [...new Map([...files, ...images].map((content) => [content.sha256, content])).values()];
}

export function sizeOf(contents: Pick<Content, 'bytes'>[]): number {
  return contents.reduce((sum, { bytes }) => sum + bytes, 0);
}

export const bundleManifestSchema = z
  .object({
    format: z.literal(BUNDLE_FORMAT, 'It was made by a newer Keelson.'),
    kubernetesVersion: z.string().regex(/^v\d+\.\d+\.\d+$/),
    files: z.array(z.object({ url: z.string().max(2000), ...contentSchema.shape })).max(1000),
    images: z.array(bundledImageSchema).max(1000),
  })
  .refine(
    (manifest) =>
      contentsOf(manifest).every(({ bytes, parts }) => parts.length === Math.ceil(bytes / BUNDLE_PART_BYTES)),
    'A size and its parts do not agree.',
  )
  .refine((manifest) => sizeOf(contentsOf(manifest)) <= MAX_BUNDLE_BYTES, 'A bundle holds at most 16 GiB.');
export type BundleManifest = z.infer<typeof bundleManifestSchema>;

export const offeredBundleSchema = z.object({
  id: digestSchema,
  missing: z.array(digestSchema).describe('The parts that the home lacks.'),
});
export type OfferedBundle = z.infer<typeof offeredBundleSchema>;

export const bundlePartSchema = z.strictObject({ content: z.string().describe('In base64.') });
