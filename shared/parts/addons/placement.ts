// Where an add-on's pods run, and how they are replaced.

import { blocksShape, type Placement } from '../../spec/blocks/addons.ts';
import { readStructure } from '../../spec/kube-yaml.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';

type Toleration = Record<string, string>;

export function schedulingOf({ node_selector, tolerations }: Placement): {
  nodeSelector?: Record<string, string>;
  tolerations?: Record<string, unknown>[];
} {
  return { nodeSelector: node_selector, tolerations: readStructure(tolerations, blocksShape) };
}

export function strategyOf({ update_strategy: given }: Placement): object | undefined {
  if (!given) return undefined;
  const type = given.strategy ?? 'RollingUpdate';
  if (type !== 'RollingUpdate' || !given.rolling_update) return { type };
  const amount = (text?: string): number | string | undefined =>
    text === undefined || text.endsWith('%') ? text : Number(text);
  const { max_unavailable, max_surge } = given.rolling_update;
  return { type, rollingUpdate: { maxUnavailable: amount(max_unavailable), maxSurge: amount(max_surge) } };
}

/** The workers that take any pod. */
export function openWorkers(nodes: NodeSpec[]): NodeSpec[] {
  return nodes.filter(
    ({ role, taints }) =>
      role.includes('worker') && taints.every(({ effect }) => effect === 'PreferNoSchedule'),
  );
}

/** What a pod that the cluster needs has to tolerate: every taint if no worker is open, and a cloud's until it starts. */
export function essentialTolerations({ nodes, cloud_provider }: Spec): Toleration[] {
  const keys = (openWorkers(nodes).length > 0 ? [] : nodes).flatMap(({ role, taints }) => [
    ...role.map((name) => `node-role.kubernetes.io/${name}`),
    ...taints.map(({ key }) => key),
  ]);
  if (cloud_provider) keys.push('node.cloudprovider.kubernetes.io/uninitialized');
  return [...new Set(keys)].sort().map((key) => ({ key, operator: 'Exists' }));
}
