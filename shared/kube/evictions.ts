// Which pods have to leave a node, and what would keep them there.
import { z } from 'zod';
import type { DrainOptions } from '../spec/schema.ts';
import type { KubeClient } from './client.ts';
import { labelSelectorSchema, selects } from './label-selector.ts';
import type { Taint } from './node-metadata.ts';

const tolerationSchema = z.object({
  key: z.string().default(''),
  operator: z.string().default('Equal'),
  value: z.string().default(''),
  effect: z.string().default(''),
  tolerationSeconds: z.number().optional(),
});

const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    deletionTimestamp: z.string().optional(),
    labels: z.record(z.string(), z.string()).default({}),
    annotations: z.record(z.string(), z.string()).default({}),
    ownerReferences: z
      .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().optional() }))
      .default([]),
  }),
  spec: z.object({
    nodeName: z.string().default(''),
    volumes: z.array(z.object({ emptyDir: z.object({}).optional() })).default([]),
    tolerations: z.array(tolerationSchema).default([]),
  }),
  status: z.object({ phase: z.string().optional() }),
});
export type Pod = z.infer<typeof podSchema>;

const budgetSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({ selector: labelSelectorSchema.optional() }),
  status: z.object({ disruptionsAllowed: z.number(), currentHealthy: z.number(), expectedPods: z.number() }),
});
export type Budget = z.infer<typeof budgetSchema>;

export type Obstacles = Record<'certain' | 'possible', string[]>;

export function controllerOf({ metadata }: Pod): { kind: string; name: string } | undefined {
  return metadata.ownerReferences.find(({ controller }) => controller);
}

export function isDaemon(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet';
}

export function describePod({ metadata }: Pod, reason: string): string {
  return `${metadata.namespace}/${metadata.name}: ${reason}`;
}

/** Of one node, or of all. A static pod is the kubelet's own, and cannot be evicted. */
export async function runningPods(kube: KubeClient, node?: string): Promise<Pod[]> {
  const pods = await kube.list(
    '/api/v1/pods',
    podSchema,
    node ? { fieldSelector: `spec.nodeName=${node}` } : {},
  );
  return pods.filter(
    ({ metadata, status }) =>
      !('kubernetes.io/config.mirror' in metadata.annotations) &&
      !['Succeeded', 'Failed'].includes(status.phase ?? ''),
  );
}

export function listBudgets(kube: KubeClient): Promise<Budget[]> {
  return kube.list('/apis/policy/v1/poddisruptionbudgets', budgetSchema);
}

/** Kubernetes goes by the first toleration that fits, and one with a time limit only puts the deletion off. */
export function isEvictedBy(taints: Taint[], { spec }: Pod): boolean {
  return taints.some((taint) => {
    const toleration = spec.tolerations.find(
      ({ key, operator, value, effect }) =>
        ['', taint.effect].includes(effect) &&
        ['', taint.key].includes(key) &&
        (operator === 'Exists' || (operator === 'Equal' && value === (taint.value ?? ''))),
    );
    return !toleration || toleration.tolerationSeconds !== undefined;
  });
}

/** For pods that a taint or a removal would end in any case. Only their disruption budgets hold them. */
export function withoutObjections(options: DrainOptions): DrainOptions {
  return { ...options, force: true, delete_local_data: true, ignore_daemonsets: true };
}

/** The add-ons that Keelson installs keep only scratch files there, and any pod can say so of itself. */
function keepsLocalData({ metadata: { namespace, labels, annotations }, spec }: Pod): boolean {
  const isScratch =
    annotations['cluster-autoscaler.kubernetes.io/safe-to-evict'] === 'true' ||
    (namespace === 'flux-system' &&
      /^(source|kustomize|helm|notification|image-\w+)-controller$/.test(labels.app ?? '')) ||
    (namespace === 'kube-system' && labels['k8s-app'] === 'metrics-server');
  return !isScratch && spec.volumes.some(({ emptyDir }) => emptyDir);
}

export function isDrainedWith({ ignore_daemonsets }: DrainOptions, pod: Pod): boolean {
  return !(ignore_daemonsets && isDaemon(pod));
}

export function objectionsTo(pod: Pod, { force, delete_local_data }: DrainOptions): string[] {
  const objections = {
    'it belongs to a DaemonSet (set ignore_daemonsets)': isDaemon(pod),
    'no controller would start it again (set force)': !force && !controllerOf(pod),
    'it keeps data in an emptyDir (set delete_local_data)': !delete_local_data && keepsLocalData(pod),
  };
  return Object.entries(objections).flatMap(([reason, applies]) => (applies ? describePod(pod, reason) : []));
}

/** Those of the pods that are bound to block a drain, and those that would as things stand. */
export function obstaclesAmong(all: Pod[], budgets: Budget[], options: DrainOptions): Obstacles {
  const pods = all.filter((pod) => isDrainedWith(options, pod) && !pod.metadata.deletionTimestamp);
  const found: Obstacles = { certain: pods.flatMap((pod) => objectionsTo(pod, options)), possible: [] };
  for (const { metadata, spec, status } of budgets) {
    const { selector } = spec;
    if (!selector || status.disruptionsAllowed > 0) continue;
    const held = pods.filter(
      (pod) => pod.metadata.namespace === metadata.namespace && selects(selector, pod.metadata.labels),
    );
    // With every pod healthy, waiting will not help.
    const isFinal = status.expectedPods > 0 && status.currentHealthy >= status.expectedPods;
    const reason = `the disruption budget ${metadata.name} allows no eviction${isFinal ? ' (give it more replicas)' : ' now'}`;
    found[isFinal ? 'certain' : 'possible'].push(...held.map((pod) => describePod(pod, reason)));
  }
  return found;
}
