// From a spec to its add-ons' objects.
import { gunzipSync, gzipSync } from 'node:zlib';
import { sha256 } from '../../base/digest.ts';
import { PermanentError } from '../../base/errors.ts';
import type { KubeObject } from '../../base/kube-object.ts';
import { identityOf, type Manifest, manifestSchema } from '../../model/manifests.ts';
import { kindOfInclude } from '../../spec/blocks/addons.ts';
import { describeDocumentError } from '../../spec/kube-yaml.ts';
import type { Spec } from '../../spec/schema.ts';
import { rowOf, type VersionRow } from '../../spec/version-table.ts';
import { DIGESTS, type Upstream, upstreamsOf, urlOf } from './catalogue.ts';
import { cloudSecret } from './cloud-secret.ts';
import { parseManifest } from './parse.ts';
import { traefikObjects } from './traefik.ts';

/** Takes upstream's URL. */
export type Download = (url: string) => Promise<string>;

export interface ManifestInput {
  spec: Spec;
  kubernetesVersion: string;
  download: Download;
  /** Of the last generation that was stored. */
  previous?: Manifest[];
  /** Of the last that was applied whole. */
  applied?: Manifest[];
}

function objectsIn(text: string, source: string): KubeObject[] {
  try {
    return parseManifest(text);
  } catch (cause) {
    throw new PermanentError({
      cause: `${source} cannot be applied. ${describeDocumentError(cause)}`,
      remedy: 'Correct the file, or take it out of the spec.',
    });
  }
}

async function verified(download: Download, url: string, digest: string | undefined): Promise<string> {
  const text = await download(url);
  if (digest === undefined || sha256(text) === digest) return text;
  throw new PermanentError({
    cause: `${url} has the SHA-256 ${sha256(text)}, not ${digest}.`,
    remedy: 'Copy it from upstream to the mirror again, or correct artifacts.sha256.',
  });
}

async function fromUpstream(
  upstream: Upstream,
  row: VersionRow,
  { spec, download, previous = [], applied = [] }: ManifestInput,
): Promise<Manifest> {
  const { field, patch } = upstream;
  const url = urlOf(upstream, row, applied);
  const digest = spec.artifacts.sha256[url] ?? DIGESTS[url];
  const kept = [...previous, ...applied]
    .map((manifest) => manifest.upstream)
    .find((each) => each?.url === url && each.digest === (digest ?? each.digest));
  const text = kept
    ? gunzipSync(Buffer.from(kept.packed, 'base64')).toString()
    : await verified(download, url, digest);
  return {
    field,
    objects: patch(objectsIn(text, url), spec, row),
    upstream: kept ?? { url, digest: sha256(text), packed: gzipSync(text).toString('base64') },
  };
}

async function fromInclude(entry: string, index: number, spec: Spec, download: Download): Promise<Manifest> {
  const isUrl = kindOfInclude(entry) === 'url';
  const text = isUrl ? await verified(download, entry, spec.artifacts.sha256[entry]) : entry;
  return { field: 'addons_include', objects: objectsIn(text, isUrl ? entry : `addons_include[${index}]`) };
}

/** As when each is applied in turn, the last of two objects of one name wins. It takes the place of the first. */
function withoutRepeats(manifests: Manifest[]): Manifest[] {
  const latest = new Map(
    manifests.flatMap(({ objects }) => objects.map((object) => [identityOf(object), object])),
  );
  const take = (object: KubeObject): KubeObject[] => {
    const winner = latest.get(identityOf(object));
    latest.delete(identityOf(object));
    return winner ? [winner] : [];
  };
  return manifests.map((manifest) => ({ ...manifest, objects: manifest.objects.flatMap(take) }));
}

/** An upstream file that a stored generation holds is not downloaded again. The user's own URLs always are. */
export async function renderManifests(input: ManifestInput): Promise<Manifest[]> {
  const { spec, kubernetesVersion, download } = input;
  const row = rowOf(kubernetesVersion);
  if (!row) throw new Error(`This Keelson has no add-ons for Kubernetes ${kubernetesVersion}.`);
  const secret = cloudSecret(spec.cloud_provider);
  const manifests: Manifest[] = secret ? [{ field: 'cloud_provider', objects: [secret] }] : [];
  for (const upstream of upstreamsOf(spec)) manifests.push(await fromUpstream(upstream, row, input));
  if (spec.ingress?.provider === 'traefik')
    manifests.push({ field: 'ingress', objects: traefikObjects(spec, row) });
  if (spec.addons) manifests.push({ field: 'addons', objects: objectsIn(spec.addons, 'addons') });
  for (const [index, entry] of (spec.addons_include ?? []).entries())
    manifests.push(await fromInclude(entry, index, spec, download));
  // In its stored form, even to the order of its fields, on which the digest of each applied object depends.
  return manifestSchema.array().parse(JSON.parse(JSON.stringify(withoutRepeats(manifests))));
}
