// Every pod of a node starts again when it leaves Docker. These say which will mind, and when all are back.
import { z } from 'zod';
import { pollUntilClear } from '../../base/poll.ts';
import type { KubeClient } from '../../kube/client.ts';

const podSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), deletionTimestamp: z.string().optional() }),
  spec: z.object({
    volumes: z.array(z.object({ hostPath: z.object({ path: z.string() }).optional() })).default([]),
    containers: z.array(z.object({ imagePullPolicy: z.string().optional() })),
  }),
  status: z.object({
    containerStatuses: z
      .array(
        z.object({
          ready: z.boolean(),
          state: z.object({
            running: z.object({ startedAt: z.string() }).optional(),
            waiting: z.object({ reason: z.string().optional() }).optional(),
          }),
        }),
      )
      .default([]),
  }),
});
type Pod = z.infer<typeof podSchema>;

const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';

async function listPods(kube: KubeClient, placement: string): Promise<Pod[]> {
  const pods = await kube.list('/api/v1/pods', podSchema, { fieldSelector: `${placement},${UNFINISHED}` });
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
}

function nameOf({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}

function isReadySince({ status: { containerStatuses } }: Pod, sinceMs: number): boolean {
  return (
    containerStatuses.length > 0 &&
    containerStatuses.every(
      ({ ready, state }) => ready && Date.parse(state.running?.startedAt ?? '') >= sinceMs,
    )
  );
}

export interface PodSurvey {
  unready: string[];
  usingDocker: string[];
  withLocalImages: string[];
}

export async function surveyPods(kube: KubeClient): Promise<PodSurvey> {
  const pods = await listPods(kube, 'spec.nodeName!=');
  const those = (test: (pod: Pod) => boolean): string[] => pods.filter(test).map(nameOf);
  return {
    unready: those((pod) => !isReadySince(pod, 0)),
    usingDocker: those(({ spec }) =>
      spec.volumes.some(({ hostPath }) =>
        /docker\w*\.sock$|^\/var\/lib\/docker\b/.test(hostPath?.path ?? ''),
      ),
    ),
    withLocalImages: those(({ spec }) => spec.containers.some((each) => each.imagePullPolicy === 'Never')),
  };
}

interface Wait {
  node: string;
  /** By the host's clock. Until the new kubelet reports, a pod's status is that of its old containers. */
  sinceMs: number;
  timeoutMs: number;
  excused?: string[];
}

/** Names the pods that are not back in time, each with the reason. */
export function awaitPods(kube: KubeClient, wait: Wait): Promise<string | undefined> {
  return pollUntilClear(wait.timeoutMs, async () => {
    const missing = (await listPods(kube, `spec.nodeName=${wait.node}`))
      .filter((pod) => !isReadySince(pod, wait.sinceMs) && !wait.excused?.includes(nameOf(pod)))
      .map((pod) => {
        const reason = pod.status.containerStatuses.find(({ state }) => state.waiting)?.state.waiting?.reason;
        return `${nameOf(pod)} (${reason ?? 'not ready'})`;
      });
    return missing.slice(0, 10).join(', ') || undefined;
  });
}
