// The pods that a plan ends other than by a drain: under a new NoExecute taint, and on a node that is removed.

import { refuse } from '../base/errors.ts';
import { type Deferral, type Eviction, type HostPlan, NODE_OBJECT } from '../contract/plan.ts';
import { listed } from '../contract/plan-text.ts';
import type { KubeClient } from '../kube/client.ts';
import {
  controllerOf,
  isEvictedBy,
  listBudgets,
  obstaclesAmong,
  type Pod,
  runningPods,
  withoutObjections,
} from '../kube/evictions.ts';
import { describeTaint, type KubeNode, newEvictingTaints, notReadyReason } from '../kube/node-metadata.ts';
import type { DrainOptions, Spec } from '../spec/schema.ts';
import { isOpen } from '../spec/window.ts';
import type { PlanInput } from './input.ts';

interface Scene {
  spec: Spec;
  changing: HostPlan[];
  removals: string[];
  kube?: KubeClient;
  liveNodes?: Map<string, KubeNode>;
}

interface Threat {
  node: string;
  cause: string;
  ends(pod: Pod): boolean;
  /** Undefined if its pods are not evicted first. */
  options?: DrainOptions;
}

export interface Evictions {
  evictions: Eviction[];
  /** Without what is deferred. */
  hosts: HostPlan[];
  deferred: Deferral[];
  notes: string[];
}

/** How a node's pods are moved before it is removed. Undefined if the spec says that they are not. */
export function removalOptions({
  upgrade_strategy: { drain, node_drain_input },
}: Spec): DrainOptions | undefined {
  if (drain === undefined) return withoutObjections(node_drain_input);
  return drain ? node_drain_input : undefined;
}

function threatsOf({ spec, changing, removals, liveNodes }: Scene): Threat[] {
  const names = new Set(changing.map(({ name }) => name));
  const tainted = spec.nodes.flatMap((node): Threat[] => {
    const name = node.hostname_override;
    const taints = names.has(name) ? newEvictingTaints(node, liveNodes?.get(name)) : [];
    const cause = `the taint ${taints.map(describeTaint).join(' and ')}`;
    const options = withoutObjections(spec.upgrade_strategy.node_drain_input);
    return taints.length > 0 ? [{ node: name, cause, ends: (pod) => isEvictedBy(taints, pod), options }] : [];
  });
  const removed = removals
    .filter((node) => !notReadyReason(liveNodes?.get(node)))
    .map((node) => ({ node, cause: 'its removal', ends: () => true, options: removalOptions(spec) }));
  return [...tainted, ...removed];
}

function evictionOf({ node, cause, options }: Threat, pods: Pod[]): Eviction {
  const entryOf = (pod: Pod): Eviction['pods'][number] => {
    const { namespace, name } = pod.metadata;
    const controller = controllerOf(pod);
    return {
      name: `${namespace}/${name}`,
      ...(controller && { owner: `${controller.kind} ${namespace}/${controller.name}` }),
    };
  };
  return { node, cause, pods: pods.map(entryOf), ...(!options && { ignoresBudgets: true }) };
}

function without(deferred: Deferral[], hosts: HostPlan[]): HostPlan[] {
  return hosts.flatMap((host) => {
    if (!deferred.some((each) => each.host === host.name)) return host;
    const changes = host.changes.filter(({ subject }) => subject !== NODE_OBJECT);
    return changes.length > 0 ? { ...host, changes } : [];
  });
}

/** A change that a disruption budget is bound to block is refused. A repair leaves it for later, and does the rest. */
export async function planEvictions({ repair }: Pick<PlanInput, 'repair'>, scene: Scene): Promise<Evictions> {
  const { spec, changing, kube, liveNodes } = scene;
  const found: Evictions = { evictions: [], hosts: changing, deferred: [], notes: [] };
  const threats = threatsOf(scene);
  if (!kube || threats.length === 0) return found;

  const [running, budgets] = await Promise.all([runningPods(kube), listBudgets(kube)]);
  const { window } = spec.reconcile;
  const isClosed = repair === 'scheduled' && window !== undefined && !isOpen(window, Date.now());
  const blocked: string[] = [];
  for (const threat of threats) {
    const { node, cause, ends, options } = threat;
    const pods = running.filter(
      (pod) => pod.spec.nodeName === node && !pod.metadata.deletionTimestamp && ends(pod),
    );
    if (pods.length === 0) continue;
    // The pods of a node that is not Ready serve nobody, and are not waited for.
    const { certain = [], possible = [] } =
      options && !notReadyReason(liveNodes?.get(node)) ? obstaclesAmong(pods, budgets, options) : {};
    const obstacle = isClosed ? 'pods, and the maintenance window is closed' : [...certain, ...possible][0];
    if (repair && obstacle) {
      found.deferred.push({ host: node, subject: NODE_OBJECT, reason: `${cause} would evict ${obstacle}` });
      continue;
    }
    blocked.push(...certain.map((pod) => `${node}, for ${cause}: ${pod}`));
    found.notes.push(...possible.map((pod) => `${node} may have to wait for ${pod}.`));
    found.evictions.push(evictionOf(threat, pods));
  }
  if (blocked.length > 0) {
    refuse([
      {
        cause: [
          'These pods have to leave their nodes and may not, so nothing was changed.',
          ...listed(blocked),
        ].join('\n    '),
        remedy: 'Move them, or do what each line names. Pods that tolerate a taint stay where they are.',
      },
    ]);
  }
  return { ...found, hosts: without(found.deferred, changing), notes: listed(found.notes) };
}
