import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { type BundleManifest, bundledImageSchema } from '../contract/bundles.ts';

const imageSchema = bundledImageSchema.omit({ bytes: true, parts: true });
export type BundledImage = z.infer<typeof imageSchema>;

/** What a generation keeps of its bundle, so that a check need not read that. */
export const usedBundleSchema = z.object({ id: z.string(), images: z.array(imageSchema) });

export function bundleIdOf(manifest: BundleManifest): string {
  return sha256(JSON.stringify(manifest));
}

/** Enough for people to tell bundles apart. */
export function shortId(id: string): string {
  return id.slice(0, 12);
}

/** By which a manifest lists a download. A query may be a secret. */
export function listedUrl(url: string): string {
  return url.replace(/\?.*/s, (query) => `?${sha256(query)}`);
}
