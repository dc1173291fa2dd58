import type { KubeClient } from './client.ts';
import { type KubeNode, kubeNodeSchema } from './node-metadata.ts';
import { NODES } from './nodes.ts';

/** `RUN TIME OWNER`: on a node that a run has taken out of service. A cordon that was there before stays its owner's. */
const CHANGING = 'keelson.dev/changing';

export function isChanging(live: KubeNode | undefined): boolean {
  return live?.metadata.annotations[CHANGING] !== undefined;
}

/** Returns when this run first cordoned the node, in milliseconds since 1970. */
export async function cordon(kube: KubeClient, name: string, runId: string): Promise<number> {
  for (;;) {
    const live = await kube.get(`${NODES}/${name}`, kubeNodeSchema);
    if (!live) return Date.now();
    const { annotations, resourceVersion } = live.metadata;
    const [run, time, owner = live.spec.unschedulable ? 'theirs' : 'ours'] =
      annotations[CHANGING]?.split(' ') ?? [];
    if (run === runId) return Number(time);
    const metadata = { resourceVersion, annotations: { [CHANGING]: `${runId} ${Date.now()} ${owner}` } };
    await kube.patch(`${NODES}/${name}`, { metadata, spec: { unschedulable: true } });
  }
}

export async function uncordon(kube: KubeClient, name: string): Promise<void> {
  const mark = (await kube.get(`${NODES}/${name}`, kubeNodeSchema))?.metadata.annotations[CHANGING];
  if (mark === undefined) return;
  await kube.patch(`${NODES}/${name}`, {
    metadata: { annotations: { [CHANGING]: null } },
    ...(mark.endsWith(' ours') && { spec: { unschedulable: null } }),
  });
}

/** For a user who asks for it. The cordon is then theirs, and no repair lifts it. */
export async function setCordon(kube: KubeClient, name: string, isCordoned: boolean): Promise<void> {
  await kube.patch(`${NODES}/${name}`, {
    metadata: { annotations: { [CHANGING]: null } },
    spec: { unschedulable: isCordoned || null },
  });
}
