import { z } from 'zod';
import { isReady } from '../base/conditions.ts';
import type { KubeClient } from './client.ts';

const waitingSchema = z.object({ reason: z.string(), message: z.string().default('') });
const statusesSchema = z
  .array(z.object({ state: z.object({ waiting: waitingSchema.optional() }) }))
  .default([]);
const podSchema = z.object({
  metadata: z.object({ deletionTimestamp: z.string().optional() }),
  spec: z.object({ nodeName: z.string().optional() }),
  status: z.object({
    podIP: z.string().default(''),
    conditions: z
      .array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() }))
      .default([]),
    initContainerStatuses: statusesSchema,
    containerStatuses: statusesSchema,
  }),
});

export interface Pod {
  /** Undefined until it is scheduled. */
  node?: string;
  address: string;
  /** It is Ready, and is not ending. */
  isServing: boolean;
  /** What it gives as reasons for not being ready. */
  reasons: string[];
}

function reasonsOf({ status }: z.infer<typeof podSchema>): string[] {
  return [
    ...[...status.initContainerStatuses, ...status.containerStatuses].flatMap(({ state: { waiting } }) =>
      waiting ? `${waiting.reason} ${waiting.message}` : [],
    ),
    ...status.conditions.flatMap((condition) =>
      condition.status === 'False' ? (condition.message ?? []) : [],
    ),
  ];
}

export async function podsLabelled(
  kube: KubeClient,
  namespace: string,
  labels: Record<string, string>,
): Promise<Pod[]> {
  const labelSelector = Object.entries(labels)
    .map((label) => label.join('='))
    .join(',');
  const pods = await kube.list(`/api/v1/namespaces/${namespace}/pods`, podSchema, { labelSelector });
  return pods.map((pod) => ({
    node: pod.spec.nodeName,
    address: pod.status.podIP,
    isServing: !pod.metadata.deletionTimestamp && isReady(pod.status.conditions),
    reasons: reasonsOf(pod),
  }));
}

/** The first reason that any of the pods gives for not being ready. */
export function whyPodsWait(pods: Pod[], otherwise = 'no pod is available'): string {
  return pods.flatMap(({ reasons }) => reasons)[0]?.trim() ?? otherwise;
}

const eventSchema = z.object({
  involvedObject: z.object({ uid: z.string().default(''), fieldPath: z.string().default('') }),
  reason: z.string().default(''),
});

/** Whether a first pull has begun and has neither ended nor failed. containerd ends one that stalls. */
export async function isPullingImage(kube: KubeClient, namespace: string): Promise<boolean> {
  const events = await kube.list(`/api/v1/namespaces/${namespace}/events`, eventSchema, {
    fieldSelector: 'involvedObject.kind=Pod',
  });
  const containersWith = (...reasons: string[]): string[] =>
    events.flatMap(({ reason, involvedObject: { uid, fieldPath } }) =>
      reasons.includes(reason) ? uid + fieldPath : [],
    );
  const ended = new Set(containersWith('Pulled', 'Failed'));
  return containersWith('Pulling').some((container) => !ended.has(container));
}
