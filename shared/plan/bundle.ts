// Which bundle a change is made from, and whether that holds all that the change needs.

import { type Fault, PermanentError } from '../base/errors.ts';
import { type BundleManifest, type Content, NO_BUNDLE } from '../contract/bundles.ts';
import { someOf } from '../contract/plan-text.ts';
import { type Artifact, architectureOf, type Platform } from '../host/artifacts.ts';
import { MAX_DOCUMENT_BYTES } from '../host/download.ts';
import { listedUrl, shortId } from '../model/bundle.ts';
import type { Generation } from '../model/generation.ts';
import { containersOf, fullImageName, isAlwaysPulled } from '../parts/images.ts';
import type { Release } from '../spec/versions.ts';
import type { Bundles } from '../store/bundles.ts';
import type { PlanInput } from './input.ts';

const REMEDY =
  "Make one for this spec and these hosts with 'keelson bundle create', and give it in --bundle. With --no-bundle, hosts download for themselves.";

/** A bundle of which the home has every part. */
export class HeldBundle {
  private constructor(
    private readonly bundles: Bundles,
    readonly id: string,
    readonly manifest: BundleManifest,
  ) {}

  static async open(bundles: Bundles, cluster: string, id: string): Promise<HeldBundle> {
    const manifest = await bundles.manifest(cluster, id);
    if (manifest && (await bundles.missing(manifest)).length === 0)
      return new HeldBundle(bundles, id, manifest);
    throw new PermanentError({
      cause: `This home does not have ${manifest ? 'all of ' : ''}the bundle ${shortId(id)}.`,
      remedy: `Run 'keelson bundle upload ${cluster} FILE', or give another in --bundle. With --no-bundle, hosts download for themselves.`,
    });
  }

  get used(): Generation['bundle'] {
    return { id: this.id, images: this.manifest.images.map(({ bytes, parts, ...image }) => image) };
  }

  file(url: string): Content | undefined {
    return this.manifest.files.find((file) => file.url === listedUrl(url));
  }

  async download(url: string): Promise<string> {
    const file = this.file(url);
    if (!file || file.bytes > MAX_DOCUMENT_BYTES)
      throw new PermanentError(this.lacking([url.split('?')[0] ?? '']));
    return this.bundles.text(file);
  }

  /** `known` are the digests that the spec or an earlier generation has fixed. */
  programFaults(artifacts: Artifact[], known: Generation['digests']): Fault[] {
    const absent = artifacts.filter(({ url }) => !this.file(url)).map(({ url }) => url);
    if (absent.length > 0) return [this.lacking(absent)];
    return artifacts
      .filter(({ url }) => known[url] && known[url] !== this.file(url)?.sha256)
      .map(({ url }) => ({
        cause: `The bundle's ${url} has the SHA-256 ${this.file(url)?.sha256}, and ${known[url]} was expected.`,
        remedy: 'Find out why. If the bundle is right, give its digest in artifacts.sha256.',
      }));
  }

  imageFaults(generation: Generation, hosts: Platform[]): Fault[] {
    const held = new Set(this.manifest.images.map(({ name, architecture }) => `${name} for ${architecture}`));
    const architectures = [...new Set(hosts.map(architectureOf))];
    const wanted = containersOf(generation).flatMap(({ image }) =>
      architectures.map((architecture) => `${fullImageName(image)} for ${architecture}`),
    );
    const absent = [...new Set(wanted)].filter((image) => !held.has(image));
    return absent.length > 0 ? [this.lacking(absent)] : [];
  }

  private lacking(what: string[]): Fault {
    return {
      cause: `The bundle ${shortId(this.id)}, of Kubernetes ${this.manifest.kubernetesVersion}, lacks ${someOf(what, 3)}.`,
      remedy: REMEDY,
    };
  }
}

/** A cluster keeps its bundle. For another version of Kubernetes it takes the one that was last uploaded for that. */
export async function chooseBundle(
  { home, cluster, bundle: asked }: PlanInput,
  previous: Generation | undefined,
  { versions }: Release,
): Promise<HeldBundle | undefined> {
  const id = asked ?? previous?.bundle?.id;
  if (!id || id === NO_BUNDLE) return undefined;
  const offers =
    asked || previous?.release.versions.kubernetes === versions.kubernetes
      ? []
      : await home.bundles.offers(cluster.name);
  const fitting = offers.find(({ kubernetesVersion }) => kubernetesVersion === `v${versions.kubernetes}`);
  return HeldBundle.open(home.bundles, cluster.name, fitting?.id ?? id);
}

export function bundleNotes(generation: Generation): string[] {
  if (!generation.bundle) return [];
  if (generation.spec.services['kube-api'].always_pull_images)
    return ['With always_pull_images, pods still need their registry, although the bundle has their images.'];
  const pulled = [
    ...new Set(
      containersOf(generation)
        .filter(isAlwaysPulled)
        .map(({ image }) => image),
    ),
  ];
  return pulled.length > 0
    ? [`${someOf(pulled, 3)} will still be pulled from a registry. Set imagePullPolicy to IfNotPresent.`]
    : [];
}
