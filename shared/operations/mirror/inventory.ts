// Everything that a spec would have hosts download or pull.

import { sha256 } from '../../base/digest.ts';
import { PermanentError } from '../../base/errors.ts';
import { artifactsOf, findDigest, type Platform } from '../../host/artifacts.ts';
import { imageOf as agentImageOf } from '../../parts/agent/objects.ts';
import { objectsOfControllers, patchManifest } from '../../parts/flux/patch-manifest.ts';
import { chooseVersion, fetchManifest, manifestUrl } from '../../parts/flux/release.ts';
import { controllersOf, systemOf } from '../../parts/flux/wanted.ts';
import { type Container, containersIn, containersOfManifests, ownImages } from '../../parts/images.ts';
import { type Download, renderManifests } from '../../parts/manifests/render.ts';
import { isLinked, type Spec } from '../../spec/schema.ts';
import { resolveRelease } from '../../spec/versions.ts';

export interface MirroredFile {
  url: string;
  sha256: string;
  /** For the small ones, which had to be read to make this list. */
  text?: string;
}

export interface Inventory {
  files: MirroredFile[];
  /** `source` is where an image is published, and `target` where the cluster will ask for it. */
  images: { source: string; target: string }[];
}

function imagesIn(containers: Container[]): string[] {
  return containers.map(({ image }) => image);
}

async function fluxImages(spec: Spec, download: Download): Promise<string[]> {
  const controllers = controllersOf(spec);
  const system = systemOf(spec);
  if (controllers.length === 0 || !system.managed) return [];
  const version = chooseVersion(resolveRelease(spec).versions.kubernetes, system.version);
  const { objects } = await fetchManifest(download, version, spec.artifacts.sha256[manifestUrl(version)]);
  return imagesIn(
    containersIn(
      patchManifest(objectsOfControllers(objects, controllers), { spec, controllers, settingsRevision: 0 }),
    ),
  );
}

/** In an order that does not depend on registries or overrides. */
async function imagesOf(spec: Spec, download: Download): Promise<string[]> {
  const release = resolveRelease(spec);
  const input = { spec, kubernetesVersion: release.versions.kubernetes, download };
  return [
    ...(isLinked(spec)
      ? []
      : [...ownImages({ spec, release }), ...imagesIn(containersOfManifests(await renderManifests(input)))]),
    spec.agent?.enabled && agentImageOf(spec, spec.agent),
    ...(await fluxImages(spec, download)),
  ].filter((image) => typeof image === 'string');
}

function withUpstreamImages(spec: Spec): Spec {
  const flux_system = spec.flux_system && { ...spec.flux_system, registry: undefined };
  return { ...spec, private_registries: [], system_images: {}, flux_system };
}

export async function inventoryOf(spec: Spec, platforms: Platform[], download: Download): Promise<Inventory> {
  const texts = new Map<string, string>();
  const read: Download = async (url) => {
    const text = texts.get(url) ?? (await download(url));
    texts.set(url, text);
    return text;
  };

  const release = resolveRelease(spec);
  const programs = new Map<string, MirroredFile>();
  const artifacts = platforms.flatMap((platform) =>
    spec.nodes.flatMap((node) => artifactsOf(node, release, platform)),
  );
  for (const { url, checksumUrl } of artifacts) {
    if (programs.has(url)) continue;
    const digest = spec.artifacts.sha256[url] ?? findDigest(await read(checksumUrl), url);
    if (!digest)
      throw new PermanentError({
        cause: `${checksumUrl} holds no SHA-256 checksum for ${url}.`,
        remedy: 'Give the digest in artifacts.sha256.',
      });
    programs.set(url, { url, sha256: digest });
  }

  const [targets, sources] = [await imagesOf(spec, read), await imagesOf(withUpstreamImages(spec), read)];
  const images = new Map(
    targets.map((target, index) => [target, { source: sources[index] ?? target, target }]),
  );
  const documents = [...texts].map(([url, text]) => ({ url, sha256: sha256(text), text }));
  return { files: [...programs.values(), ...documents], images: [...images.values()] };
}
