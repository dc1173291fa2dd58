import { z } from 'zod';
import type { KubeClient } from './client.ts';

const waitingSchema = z.object({ reason: z.string(), message: z.string().default('') });
const statusesSchema = z
  .array(z.object({ state: z.object({ waiting: waitingSchema.optional() }) }))
  .default([]);
const podSchema = z.object({
  status: z.object({
    conditions: z.array(z.object({ status: z.string(), message: z.string().optional() })).default([]),
    initContainerStatuses: statusesSchema,
    containerStatuses: statusesSchema,
  }),
});

/** The first reason that any of the pods with these labels gives for not being ready. */
export async function whyPodsWait(
  kube: KubeClient,
  namespace: string,
  labels: Record<string, string>,
  otherwise = 'no pod is available',
): Promise<string> {
  const labelSelector = Object.entries(labels)
    .map((label) => label.join('='))
    .join(',');
  const pods = await kube.list(`/api/v1/namespaces/${namespace}/pods`, podSchema, { labelSelector });
  const reasons = pods.flatMap(({ status }) => [
    ...[...status.initContainerStatuses, ...status.containerStatuses].flatMap(({ state: { waiting } }) =>
      waiting ? `${waiting.reason} ${waiting.message}` : [],
    ),
    ...status.conditions.flatMap((condition) =>
      condition.status === 'False' ? (condition.message ?? []) : [],
    ),
  ]);
  return reasons[0]?.trim() ?? otherwise;
}

const placedSchema = z.object({
  metadata: z.object({ deletionTimestamp: z.string().optional() }),
  spec: z.object({ nodeName: z.string().optional() }),
  status: z.object({
    podIP: z.string().default(''),
    conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
  }),
});

export interface SystemPod {
  /** Undefined until it is scheduled. */
  node?: string;
  address: string;
  /** It is Ready, and is not ending. */
  isServing: boolean;
}

/** The pods in kube-system with this `k8s-app` label. */
export async function systemPods(kube: KubeClient, app: string): Promise<SystemPod[]> {
  const labelSelector = `k8s-app=${app}`;
  const pods = await kube.list('/api/v1/namespaces/kube-system/pods', placedSchema, { labelSelector });
  return pods.map(({ metadata, spec, status }) => ({
    node: spec.nodeName,
    address: status.podIP,
    isServing:
      !metadata.deletionTimestamp &&
      status.conditions.some((each) => each.type === 'Ready' && each.status === 'True'),
  }));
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
