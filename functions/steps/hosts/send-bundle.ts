import { PendingError } from '../../../shared/base/errors.ts';
import { contentsOf, sizeOf } from '../../../shared/contract/bundles.ts';
import { deliver, keepInInbox } from '../../../shared/host/delivery.ts';
import { missingArtifacts } from '../../../shared/host/drift.ts';
import { missingImages } from '../../../shared/host/images.ts';
import { renderHost } from '../../../shared/host/render.ts';
import type { Generation } from '../../../shared/model/generation.ts';
import { HeldBundle } from '../../../shared/plan/bundle.ts';
import type { NodeSpec } from '../../../shared/spec/schema.ts';
import type { Leg } from '../../runtime/legs.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** Leaves the step time to install what it has sent. */
const SENDING_MS = 200_000;

/** Puts what a host lacks of its bundle there before `prepare` runs, and takes the programs' archives away after it. */
export async function withBundle(
  context: StepContext,
  generation: Generation,
  node: NodeSpec,
  prepare: Leg,
): Promise<Leg[]> {
  const { spec, bundle, digests } = generation;
  if (!bundle) return [prepare];
  const { cluster, store } = context;
  const [{ facts }, keys] = await Promise.all([context.seen(node), context.keys()]);
  const rendering = renderHost({ ...generation, clusterId: cluster.id, node, facts, keys, certificates: {} });
  const images = missingImages(rendering.images, facts).map(({ sha256 }) => sha256);
  const lacking = [...missingArtifacts(rendering, digests, facts).map(({ url }) => digests[url]), ...images];
  if (lacking.length === 0) return [prepare];

  const name = node.hostname_override;
  const to = { writer: context.writer(name), claim: { keysId: keys.id, clusterName: cluster.name } };
  const send: Leg = async () => {
    const deadlineMs = Date.now() + SENDING_MS;
    const { manifest } = await HeldBundle.open(store.bundles, cluster.name, bundle.id);
    const contents = contentsOf(manifest).filter(({ sha256 }) => lacking.includes(sha256));
    const session = await context.connections(spec).to(node);
    const part = (digest: string): Promise<Uint8Array> => store.bundles.part(digest);
    if (!(await deliver(contents, { ...to, session, part, deadlineMs })))
      throw new PendingError(`${name}: the bundle is still being sent`);
    return `received ${Math.ceil(sizeOf(contents) / 2 ** 20)} MiB`;
  };
  const tidy: Leg = async () => {
    await keepInInbox({ ...to, session: await context.connections(spec).to(node) }, images);
    return '';
  };
  return [send, prepare, tidy];
}
