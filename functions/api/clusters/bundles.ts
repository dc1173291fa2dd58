import { sha256 } from '../../../shared/base/digest.ts';
import { BUNDLE_PART_BYTES, contentsOf } from '../../../shared/contract/bundles.ts';
import { shortId } from '../../../shared/model/bundle.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Handlers } from '../handler.ts';

export const bundleHandlers = {
  async offerBundle({ services, store, caller, params: { name }, body }) {
    const known = await store.bundles.offers(name);
    const id = await store.bundles.offer(name, body);
    if (!known.some((offer) => offer.id === id)) {
      const detail = `${shortId(id)}, of Kubernetes ${body.kubernetesVersion}, for ${name}`;
      await store.audit.record(await store.clusters.get(name), {
        action: 'upload bundle',
        by: caller,
        detail,
      });
    }
    await services.flush();
    return { id, missing: await store.bundles.missing(body) };
  },

  async putBundlePart({ store, params: { name, digest: id }, body }) {
    const manifest = await store.bundles.manifest(name, id);
    if (!manifest)
      throw new Refusal(404, 'NotFound', `The bundle ${shortId(id)} was not offered for "${name}".`);
    const content = Buffer.from(body.content, 'base64');
    const digest = sha256(content);
    if (
      content.length > BUNDLE_PART_BYTES ||
      !contentsOf(manifest).some(({ parts }) => parts.includes(digest))
    )
      throw new Refusal(400, 'InvalidRequest', `This is no part of the bundle ${shortId(id)}.`);
    await store.bundles.putPart(content);
    return { digest };
  },
} satisfies Partial<Handlers>;
