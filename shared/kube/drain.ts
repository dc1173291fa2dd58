import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { PendingError, PermanentError } from '../base/errors.ts';
import { DEFAULT_DRAIN_SECONDS, type DrainOptions, type NodeSpec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';
import type { KubeClient } from './client.ts';
import { cordon, uncordon } from './cordon.ts';
import {
  describePod,
  isDrainedWith,
  listBudgets,
  type Obstacles,
  objectionsTo,
  obstaclesAmong,
  type Pod,
  runningPods,
} from './evictions.ts';
import { kubeNodeSchema, notReadyReason } from './node-metadata.ts';
import { NODES } from './nodes.ts';

/** Leaves a step the time for its work on the host. A longer drain goes on in the next attempt. */
const ATTEMPT_MS = 240_000;
const PAUSE_MS = 1000;
const MAX_NAMED = 5;
const OPTIONS = 'upgrade_strategy.node_drain_input';

/** The pods on these nodes that are bound to block a drain, and those that would as things stand. It changes nothing. */
export async function foreseeDrains(
  kube: KubeClient,
  nodes: Set<string>,
  options: DrainOptions,
): Promise<Obstacles> {
  const [pods, budgets] = await Promise.all([runningPods(kube), listBudgets(kube)]);
  return obstaclesAmong(
    pods.filter(({ spec }) => nodes.has(spec.nodeName)),
    budgets,
    options,
  );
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
  return describePod(pod, refusal ?? 'it has not ended yet');
}

/** Cordons a node and evicts its pods. If they will not go, the node is put back in service. */
export async function drain(
  kube: KubeClient,
  node: NodeSpec,
  options: DrainOptions,
  runId: string,
  hasToGo: (pod: Pod) => boolean = () => true,
): Promise<void> {
  const name = node.hostname_override;
  const seconds = options.timeout || DEFAULT_DRAIN_SECONDS;
  const deadline = (await cordon(kube, name, runId)) + seconds * 1000;

  const giveUp = async (cause: string, reasons: string[], remedy: string): Promise<never> => {
    await uncordon(kube, name);
    const lines = [cause, ...reasons.slice(0, MAX_NAMED).map((reason) => `    ${reason}`)];
    throw new PermanentError({ host: labelOf(node), cause: lines.join('\n'), remedy });
  };
  const attemptEnds = Date.now() + ATTEMPT_MS;
  for (let reasons: string[] = []; ; await sleep(PAUSE_MS)) {
    // A kubelet that is down would never confirm that its pods have ended.
    if (notReadyReason(await kube.get(`${NODES}/${name}`, kubeNodeSchema))) return;
    const pods = (await runningPods(kube, name)).filter((pod) => isDrainedWith(options, pod) && hasToGo(pod));
    if (pods.length === 0) return;
    const objections = pods.flatMap((pod) => objectionsTo(pod, options));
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

/**
 * A drain of pods that are about to be ended in any case. One that was evicted is waited for only until its grace
 * period is over, since a node that is leaving may have lost its API server already.
 */
export function moveOff(
  kube: KubeClient,
  node: NodeSpec,
  options: DrainOptions,
  runId: string,
  hasToGo: (pod: Pod) => boolean = () => true,
): Promise<void> {
  const isOverdue = ({ metadata: { deletionTimestamp = '' } }: Pod): boolean =>
    Date.parse(deletionTimestamp) < Date.now();
  return drain(kube, node, options, runId, (pod) => hasToGo(pod) && !isOverdue(pod));
}
