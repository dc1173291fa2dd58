import pMap from 'p-map';
import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { type BundleManifest, bundleManifestSchema, type Content, contentsOf } from '../contract/bundles.ts';
import { storedForm } from '../format/forms.ts';
import { bundleIdOf } from '../model/bundle.ts';
import type { Key, Table } from './table.ts';
import type { Blobs } from './vault.ts';

const offerSchema = z.object({
  cluster: z.string(),
  id: z.string(),
  kubernetesVersion: z.string(),
  /** In milliseconds since 1970. */
  offeredAt: z.number(),
});
export type Offer = z.infer<typeof offerSchema>;

const OFFER = storedForm('bundle', offerSchema);
const PART = storedForm('bundlePart', z.object({ sk: z.string() }));

function offerKey({ cluster, id }: Pick<Offer, 'cluster' | 'id'>): Key {
  return { pk: 'BUNDLES', sk: `${cluster}/${id}` };
}

function partKey(digest: string): Key {
  return { pk: 'BUNDLE-PARTS', sk: digest };
}

function partsOf(manifest: BundleManifest): string[] {
  return contentsOf(manifest).flatMap(({ parts }) => parts);
}

/**
 * Parts and manifests are blobs that are named by their digests. So all clusters share them, and nobody can replace
 * another's. A cluster may use only the bundles that were offered in its name.
 */
export class Bundles {
  constructor(
    private readonly table: Table,
    private readonly blobs: Blobs,
  ) {}

  async offer(cluster: string, manifest: BundleManifest): Promise<string> {
    const id = bundleIdOf(manifest);
    await this.putPart(Buffer.from(JSON.stringify(manifest)));
    const offer = { cluster, id, kubernetesVersion: manifest.kubernetesVersion, offeredAt: Date.now() };
    await this.table.put(offerKey(offer), offer);
    return id;
  }

  /** Newest first. */
  async offers(cluster?: string): Promise<Offer[]> {
    const offers = await this.table.all({ pk: 'BUNDLES', prefix: cluster && `${cluster}/` }, OFFER);
    return offers.sort((a, b) => b.offeredAt - a.offeredAt);
  }

  async manifest(cluster: string, id: string): Promise<BundleManifest | undefined> {
    return (await this.table.get(offerKey({ cluster, id }), OFFER)) && this.read(id);
  }

  async missing(manifest: BundleManifest): Promise<string[]> {
    const held = new Set(await this.heldParts());
    return [...new Set(partsOf(manifest))].filter((digest) => !held.has(digest));
  }

  async putPart(content: Uint8Array): Promise<void> {
    const digest = sha256(content);
    if (await this.table.get(partKey(digest), PART)) return;
    await this.blobs.put(`bundles/${digest}`, content);
    await this.table.put(partKey(digest), {});
  }

  part(digest: string): Promise<Uint8Array> {
    return this.blobs.get(`bundles/${digest}`);
  }

  /** For a small file. */
  async text({ parts }: Pick<Content, 'parts'>): Promise<string> {
    return Buffer.concat(await pMap(parts, (digest) => this.part(digest), { concurrency: 4 })).toString();
  }

  /** Forgets the offers that are not to be kept, and deletes the `stale` parts that no other needs. */
  async prune(isKept: (offer: Offer) => boolean, stale: string[]): Promise<number> {
    for (const offer of (await this.offers()).filter((each) => !isKept(each))) {
      const unrenewed = { expression: '#offeredAt = :then', values: { ':then': offer.offeredAt } };
      await this.table.delete(offerKey(offer), unrenewed);
    }
    const before = await this.neededParts();
    const unused = stale.filter((digest) => !before.has(digest));
    if (unused.length === 0) return 0;

    // An upload that has begun meanwhile may have been told that the home has these, so it looks again.
    const held = new Set(await this.heldParts());
    await pMap(unused, (digest) => this.table.delete(partKey(digest)), { concurrency: 16 });
    const after = await this.neededParts();
    const settle = async (digest: string): Promise<unknown> =>
      after.has(digest)
        ? held.has(digest) && this.table.put(partKey(digest), {})
        : this.blobs.delete(`bundles/${digest}`);
    await pMap(unused, settle, { concurrency: 16 });
    return unused.filter((digest) => !after.has(digest)).length;
  }

  private async read(id: string): Promise<BundleManifest> {
    return bundleManifestSchema.parse(JSON.parse(await this.text({ parts: [id] })));
  }

  private async heldParts(): Promise<string[]> {
    return (await this.table.all({ pk: 'BUNDLE-PARTS' }, PART)).map(({ sk }) => sk);
  }

  private async neededParts(): Promise<Set<string>> {
    const ids = [...new Set((await this.offers()).map(({ id }) => id))];
    const parts = await pMap(ids, async (id) => partsOf(await this.read(id)), { concurrency: 8 });
    return new Set([...ids, ...parts.flat()]);
  }
}
