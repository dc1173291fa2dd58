// Stops Flux from applying and pruning, from a restore of etcd until `resume`.

import { nameOf, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { LiveObject } from '../../kube/owned.ts';
import type { Cluster } from '../../model/cluster.ts';
import { objectsOf, type StoredFlux } from '../../model/flux.ts';
import { APPLIER_KINDS } from './kinds.ts';
import { type FluxObject, listFlux } from './live.ts';

const HELD = 'keelson.dev/held';

export function keepsHold({ suspension }: Cluster): boolean {
  return suspension?.restored !== undefined;
}

export function isHeld({ metadata }: Pick<LiveObject, 'metadata'>): boolean {
  return HELD in metadata.annotations;
}

/**
 * Suspends every Kustomization and HelmRelease that is running, those from repositories included, and returns
 * their names. Call it only for a cluster whose generation has `flux`: no other releases them.
 */
export async function holdFlux(kube: KubeClient, reason: string): Promise<string[]> {
  const running = (await listFlux(kube, APPLIER_KINDS)).filter(({ spec }) => !spec.suspend);
  for (const object of running) {
    await kube.patch(pathOf(object), {
      metadata: { annotations: { [HELD]: reason } },
      spec: { suspend: true },
    });
  }
  return running.map(nameOf);
}

export async function listHeld(kube: KubeClient): Promise<FluxObject[]> {
  return (await listFlux(kube, APPLIER_KINDS)).filter(isHeld);
}

/** Keelson's own objects have been applied by now, and are suspended or not as the spec says. */
export async function releaseHeld(kube: KubeClient, stored: StoredFlux): Promise<void> {
  const ours = new Set(objectsOf(stored).map(nameOf));
  for (const object of await listHeld(kube)) {
    const resumed = ours.has(nameOf(object)) ? {} : { spec: { suspend: null } };
    await kube.patch(pathOf(object), { metadata: { annotations: { [HELD]: null } }, ...resumed });
  }
}
