// How an add-on's object is marked in the cluster, and whether it still is what was applied.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { contains, containsExactly, type KubeObject } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Location } from '../../kube/discovery.ts';
import { DIGEST, digestOf, type LiveObject, liveObjectSchema } from '../../kube/owned.ts';

const CREATED = { 'keelson.dev/addon': 'created' };

/** An object that was there before an add-on named it is changed, but never deleted. */
export function wasCreatedForAddon(live: LiveObject): boolean {
  return contains(live.metadata.labels, CREATED);
}

/** They do their work once, and their end or removal is no drift. */
export function runsOnce({ apiVersion, kind }: KubeObject): boolean {
  return (kind === 'Job' && apiVersion.startsWith('batch/')) || (kind === 'Pod' && apiVersion === 'v1');
}

export function carries(live: LiveObject, object: KubeObject): boolean {
  return live.metadata.annotations[DIGEST] === digestOf(object);
}

function isAutoscaled(live: LiveObject | undefined): boolean {
  return (live?.metadata.managedFields ?? []).some(
    ({ manager, subresource }) => subresource === 'scale' && manager === 'kube-controller-manager',
  );
}

/** What is sent to the server. */
export function prepared(
  object: KubeObject,
  { namespace }: Location,
  live: LiveObject | undefined,
): KubeObject {
  const { labels, annotations } = object.metadata;
  const metadata = {
    ...object.metadata,
    namespace,
    labels: !live || wasCreatedForAddon(live) ? { ...labels, ...CREATED } : labels,
    annotations: { ...annotations, [DIGEST]: digestOf(object) },
  };
  if (!isAutoscaled(live)) return { ...object, metadata };
  return { ...object, metadata, spec: { ...z.looseObject({}).parse(object.spec), replicas: undefined } };
}

function contentOf({ metadata: { labels, annotations }, status, ...content }: LiveObject): object {
  return { ...content, labels, annotations };
}

export async function isStale(
  kube: KubeClient,
  object: KubeObject,
  location: Location,
  live: LiveObject,
): Promise<boolean> {
  if (live.metadata.deletionTimestamp || !carries(live, object)) return true;
  const wanted = prepared(object, location, live);
  if (containsExactly(live, wanted)) return false;
  // The server respells some values, such as `1000m`, and lets others add to some lists. Only it can say whether
  // applying would change anything.
  const preview = liveObjectSchema.safeParse(await kube.previewApply(location.path, wanted)).data;
  return !preview || !isDeepStrictEqual(contentOf(preview), contentOf(live));
}
