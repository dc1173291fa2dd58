// Which objects in a cluster are Keelson's, and which of those differ from what was stored.
import pMap from 'p-map';
import type { Fault } from '../../base/errors.ts';
import { type KubeObject, nameOf, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import {
  applyOwned,
  hasDrifted,
  isOwned,
  type LiveObject,
  owned,
  readLive,
  wasAppliedByKeelson,
} from '../../kube/owned.ts';
import { isHeld } from './hold.ts';
import { LABELS, labelled } from './kinds.ts';

const READS_AT_ONCE = 8;

/** A namespace holds more than Keelson put there. It is created if it is missing, and never changed or deleted. */
function isNamespace({ kind }: KubeObject): boolean {
  return kind === 'Namespace';
}

export function stamp(object: KubeObject, clusterId: string): KubeObject {
  return isNamespace(object) ? object : owned(labelled(object, { [LABELS.cluster]: clusterId }));
}

/** Whichever home applied it: a cluster that is linked again takes back what it left. */
export function isKeelsons(live: LiveObject): boolean {
  return isOwned(live) || wasAppliedByKeelson(live);
}

export function conflictOver(object: KubeObject): Fault {
  return {
    cause: `${nameOf(object)} exists, and is not Keelson's.`,
    remedy: 'Choose another name or namespace in the spec, or delete that object.',
  };
}

export interface Survey {
  /** Missing, edited, or on their way out. */
  stale: KubeObject[];
  /** Those of them that cannot be applied until they have gone. */
  leaving: KubeObject[];
  conflicts: Fault[];
}

/** Without an API server, everything is to be applied. */
export async function survey(
  kube: KubeClient | undefined,
  objects: KubeObject[],
  sparesHeld: boolean,
): Promise<Survey> {
  const found = await pMap(objects, async (object) => kube && readLive(kube, object), {
    concurrency: READS_AT_ONCE,
  });
  const result: Survey = { stale: [], leaving: [], conflicts: [] };
  for (const [index, object] of objects.entries()) {
    const live = found[index];
    if (!live) result.stale.push(object);
    else if (!isNamespace(object) && !isKeelsons(live)) result.conflicts.push(conflictOver(object));
    else if (live.metadata.deletionTimestamp) {
      result.stale.push(object);
      result.leaving.push(object);
    } else if (!isNamespace(object) && !(sparesHeld && isHeld(live)) && hasDrifted(live, object))
      result.stale.push(object);
  }
  return result;
}

export async function applyInOrder(kube: KubeClient, objects: KubeObject[]): Promise<void> {
  for (const object of objects) {
    if (isNamespace(object)) await kube.create(pathOf(object).replace(/\/[^/]+$/, ''), object);
    else await applyOwned(kube, object);
  }
}
