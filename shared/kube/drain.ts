import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { z } from 'zod';
import { PendingError, PermanentError } from '../errors.ts';
import { DEFAULT_DRAIN_SECONDS, type DrainOptions, type NodeSpec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';
import type { KubeClient } from './client.ts';
import { cordon, uncordon } from './cordon.ts';
import { labelSelectorSchema, selects } from './label-selector.ts';
import { kubeNodeSchema, notReadyReason } from './node-metadata.ts';
import { NODES } from './nodes.ts';

/** Leaves a step the time for its work on the host. A longer drain goes on in the next attempt. */
const ATTEMPT_MS = 240_000;
const PAUSE_MS = 1000;
const MAX_NAMED = 5;
const OPTIONS = 'upgrade_strategy.node_drain_input';

const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    deletionTimestamp: z.string().optional(),
    labels: z.record(z.string(), z.string()).default({}),
    annotations: z.record(z.string(), z.string()).default({}),
    ownerReferences: z.array(z.object({ kind: z.string(), controller: z.boolean().optional() })).default([]),
  }),
  spec: z.object({
    nodeName: z.string().default(''),
    volumes: z.array(z.object({ emptyDir: z.object({}).optional() })).default([]),
  }),
  status: z.object({ phase: z.string().optional() }),
});
type Pod = z.infer<typeof podSchema>;

const budgetSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({ selector: labelSelectorSchema.optional() }),
  status: z.object({ disruptionsAllowed: z.number(), currentHealthy: z.number(), expectedPods: z.number() }),
});

function controllerOf({ metadata }: Pod): string | undefined {
  return metadata.ownerReferences.find(({ controller }) => controller)?.kind;
}

function describe({ metadata }: Pod, reason: string): string {
  return `${metadata.namespace}/${metadata.name}: ${reason}`;
}

async function podsToEvict(kube: KubeClient, options: DrainOptions, name?: string): Promise<Pod[]> {
  const pods = await kube.list(
    '/api/v1/pods',
    podSchema,
    name ? { fieldSelector: `spec.nodeName=${name}` } : {},
  );
  return pods.filter(
    (pod) =>
      !('kubernetes.io/config.mirror' in pod.metadata.annotations) &&
      !['Succeeded', 'Failed'].includes(pod.status.phase ?? '') &&
      !(options.ignore_daemonsets && controllerOf(pod) === 'DaemonSet'),
  );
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

function objectionTo(pod: Pod, { force, delete_local_data }: DrainOptions): string[] {
  const objections = {
    'it belongs to a DaemonSet (set ignore_daemonsets)': controllerOf(pod) === 'DaemonSet',
    'no controller would start it again (set force)': !force && !controllerOf(pod),
    'it keeps data in an emptyDir (set delete_local_data)': !delete_local_data && keepsLocalData(pod),
  };
  return Object.entries(objections).flatMap(([reason, applies]) => (applies ? describe(pod, reason) : []));
}

/** The pods on these nodes that are bound to block a drain, and those that would as things stand. It changes nothing. */
export async function foreseeDrains(
  kube: KubeClient,
  nodes: Set<string>,
  options: DrainOptions,
): Promise<Record<'certain' | 'possible', string[]>> {
  const [all, budgets] = await Promise.all([
    podsToEvict(kube, options),
    kube.list('/apis/policy/v1/poddisruptionbudgets', budgetSchema),
  ]);
  const pods = all.filter(({ spec, metadata }) => nodes.has(spec.nodeName) && !metadata.deletionTimestamp);
  const found = { certain: pods.flatMap((pod) => objectionTo(pod, options)), possible: [] as string[] };
  for (const { metadata, spec, status } of budgets) {
    const { selector } = spec;
    if (!selector || status.disruptionsAllowed > 0) continue;
    const held = pods.filter(
      (pod) => pod.metadata.namespace === metadata.namespace && selects(selector, pod.metadata.labels),
    );
    // With every pod healthy, waiting will not help.
    const isFinal = status.expectedPods > 0 && status.currentHealthy >= status.expectedPods;
    const reason = `the disruption budget ${metadata.name} allows no eviction${isFinal ? ' (give it more replicas)' : ' now'}`;
    found[isFinal ? 'certain' : 'possible'].push(...held.map((pod) => describe(pod, reason)));
  }
  return found;
}

/** Says why the pod is still there. */
async function evict(kube: KubeClient, pod: Pod, { grace_period }: DrainOptions): Promise<string> {
  const { name, namespace, uid, deletionTimestamp } = pod.metadata;
  const deleteOptions = {
    preconditions: { uid },
    ...(grace_period > 0 && { gracePeriodSeconds: grace_period }),
  };
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace },
    deleteOptions,
  };
  const refusal = deletionTimestamp
    ? undefined
    : await kube.evict(`/api/v1/namespaces/${namespace}/pods/${name}`, eviction);
  return describe(pod, refusal ?? 'it has not ended yet');
}

/** Cordons a node and evicts its pods. If they will not go, the node is put back in service. */
export async function drain(
  kube: KubeClient,
  node: NodeSpec,
  options: DrainOptions,
  runId: string,
): Promise<void> {
  const name = node.hostname_override;
  const seconds = options.timeout || DEFAULT_DRAIN_SECONDS;
  const deadline = (await cordon(kube, name, runId)) + seconds * 1000;
  // A kubelet that is down would never confirm that its pods have ended.
  if (notReadyReason(await kube.get(`${NODES}/${name}`, kubeNodeSchema))) return;

  const giveUp = async (cause: string, reasons: string[], remedy: string): Promise<never> => {
    await uncordon(kube, name);
    const lines = [cause, ...reasons.slice(0, MAX_NAMED).map((reason) => `    ${reason}`)];
    throw new PermanentError({ host: labelOf(node), cause: lines.join('\n'), remedy });
  };
  const attemptEnds = Date.now() + ATTEMPT_MS;
  for (let reasons: string[] = []; ; await sleep(PAUSE_MS)) {
    const pods = await podsToEvict(kube, options, name);
    if (pods.length === 0) return;
    const objections = pods.flatMap((pod) => objectionTo(pod, options));
    if (objections.length > 0)
      return giveUp('It cannot be drained.', objections, `Move those pods, or allow it in ${OPTIONS}.`);
    if (reasons.length > 0 && Date.now() > deadline) {
      const remedy = `Give the workload room or more replicas, or raise ${OPTIONS}.timeout. The node is unchanged.`;
      return giveUp(`It was not drained within ${seconds} s.`, reasons, remedy);
    }
    if (Date.now() > attemptEnds) throw new PendingError(`${labelOf(node)}: still draining`);
    reasons = await pMap(pods, (pod) => evict(kube, pod, options), { concurrency: 8 });
  }
}
