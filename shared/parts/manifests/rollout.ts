import { z } from 'zod';
import { type KubeObject, nameOf, pathOf } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { podsLabelled, whyPodsWait } from '../../kube/pods.ts';
import { isOffered, type Manifest, objectsOf } from '../../model/manifests.ts';

const count = z.number().default(0);
const workloadSchema = z.object({
  metadata: z.object({ generation: z.number() }),
  spec: z.object({
    replicas: z.number().optional(),
    selector: z.object({ matchLabels: z.record(z.string(), z.string()).default({}) }),
    updateStrategy: z.object({ type: z.string() }).optional(),
  }),
  status: z.object({
    observedGeneration: count,
    replicas: count,
    updatedReplicas: count,
    availableReplicas: count,
    desiredNumberScheduled: count,
    updatedNumberScheduled: count,
    numberAvailable: count,
  }),
});

/** More available pods than old ones prove that a new one works. Asking for all would wait for a node that is off. */
function isServing({ metadata, spec, status }: z.infer<typeof workloadSchema>): boolean {
  if (status.observedGeneration < metadata.generation) return false;
  if (spec.replicas !== undefined)
    return spec.replicas === 0 || status.availableReplicas > status.replicas - status.updatedReplicas;
  const waitsForDeletion = spec.updateStrategy?.type === 'OnDelete';
  const old = waitsForDeletion ? 0 : status.desiredNumberScheduled - status.updatedNumberScheduled;
  return status.desiredNumberScheduled === 0 || status.numberAvailable > old;
}

async function problemOf(kube: KubeClient, object: KubeObject): Promise<string | undefined> {
  const live = await kube.get(pathOf(object), workloadSchema);
  if (!live) return `${nameOf(object)} is missing.`;
  if (isServing(live)) return undefined;
  const pods = await podsLabelled(kube, object.metadata.namespace ?? '', live.spec.selector.matchLabels);
  const reason = whyPodsWait(pods);
  return `${nameOf(object)} is not available: ${reason}`;
}

/** Why one of the offered add-ons is not serving, if one is not. The user's own are only applied. */
export async function rolloutProblem(kube: KubeClient, manifests: Manifest[]): Promise<string | undefined> {
  const workloads = objectsOf(manifests.filter(isOffered)).filter(({ kind }) =>
    ['DaemonSet', 'Deployment'].includes(kind),
  );
  return (await Promise.all(workloads.map((object) => problemOf(kube, object)))).find(Boolean);
}
