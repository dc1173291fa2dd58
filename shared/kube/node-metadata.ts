import { z } from 'zod';
import type { KubeObject } from '../base/kube-object.ts';
import type { NodeSpec } from '../spec/schema.ts';

const ROLE_PREFIX = 'node-role.kubernetes.io/';
/** Lists the labels and taints that came from the spec, so that everyone else's are left alone. */
export const MANAGED = 'keelson.dev/managed';

const taintSchema = z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() });
export type Taint = z.infer<typeof taintSchema>;

const stringMap = z.record(z.string(), z.string()).default({});

export const kubeNodeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    resourceVersion: z.string(),
    labels: stringMap,
    annotations: stringMap,
  }),
  spec: z
    .object({ taints: z.array(taintSchema).default([]), unschedulable: z.boolean().optional() })
    .prefault({}),
  status: z
    .object({
      conditions: z
        .array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() }))
        .default([]),
      nodeInfo: z.object({ kubeletVersion: z.string(), bootID: z.string().optional() }).optional(),
    })
    .prefault({}),
});
export type KubeNode = z.infer<typeof kubeNodeSchema>;

/** As in RKE: a node that is not a worker keeps workloads away. */
function roleTaints({ role }: NodeSpec): Taint[] {
  if (role.includes('worker')) return [];
  return role.map((name) => ({
    key: ROLE_PREFIX + name,
    value: 'true',
    effect: name === 'etcd' ? 'NoExecute' : 'NoSchedule',
  }));
}

function idOf({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

export function describeTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

export function taintsOf(node: NodeSpec): Taint[] {
  return [...new Map([...roleTaints(node), ...node.taints].map((taint) => [idOf(taint), taint])).values()];
}

/** The spec's taints that the Node lacks, and for which Kubernetes would delete pods whatever their budgets. */
export function newEvictingTaints(node: NodeSpec, live: KubeNode | undefined): Taint[] {
  const present = live?.spec.taints.map(describeTaint);
  return taintsOf(node).filter(
    (taint) => taint.effect === 'NoExecute' && present?.includes(describeTaint(taint)) === false,
  );
}

function wantedOf(node: NodeSpec): { labels: Record<string, string>; taints: Taint[]; managed: string } {
  const labels = {
    ...Object.fromEntries(node.role.map((role) => [ROLE_PREFIX + role, 'true'])),
    ...node.labels,
  };
  const taints = taintsOf(node);
  // A taint's id has a colon, and a label's key cannot.
  return {
    labels,
    taints,
    managed: [...Object.keys(labels), ...taints.map(idOf)].sort().join(','),
  };
}

/** For a Node that was deleted under its running kubelet, which registers only when it starts. */
export function newNodeObject(node: NodeSpec): KubeObject {
  const { labels, taints, managed } = wantedOf(node);
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: node.hostname_override, labels, annotations: { [MANAGED]: managed } },
    spec: { taints },
  };
}

/** The merge patch that gives a Node the spec's labels and taints, or undefined if it has them. */
export function nodePatch(node: NodeSpec, live: KubeNode): { patch: object; details: string[] } | undefined {
  const wanted = wantedOf(node);
  const managed = live.metadata.annotations[MANAGED];
  const wasOurs = new Set(managed?.split(','));

  const labels: Record<string, string | null> = {};
  for (const key of Object.keys(live.metadata.labels)) {
    if (wasOurs.has(key) && !Object.hasOwn(wanted.labels, key)) labels[key] = null;
  }
  for (const [key, value] of Object.entries(wanted.labels)) {
    if (live.metadata.labels[key] !== value) labels[key] = value;
  }

  const wantedIds = wanted.taints.map(idOf);
  const others = live.spec.taints.filter(
    (taint) => !wasOurs.has(idOf(taint)) && !wantedIds.includes(idOf(taint)),
  );
  const taints = [...others, ...wanted.taints];
  const [had, has] = [live.spec.taints.map(describeTaint), taints.map(describeTaint)];

  const details = [
    ...Object.entries(labels).map(
      ([key, value]) => `label ${key}${value === null ? ' (removed)' : `=${value}`}`,
    ),
    ...has.filter((taint) => !had.includes(taint)).map((taint) => `taint ${taint}`),
    ...had.filter((taint) => !has.includes(taint)).map((taint) => `taint ${taint} (removed)`),
  ];
  if (details.length === 0 && managed === wanted.managed) return undefined;
  const { resourceVersion } = live.metadata;
  return {
    details,
    patch: {
      metadata: { resourceVersion, labels, annotations: { [MANAGED]: wanted.managed } },
      spec: { taints },
    },
  };
}

/** Why a node is not Ready, or undefined if it is. A user who brings the pod network may not have done so yet. */
export function notReadyReason(live: KubeNode | undefined, expectsNetwork = true): string | undefined {
  const ready = live?.status.conditions.find((condition) => condition.type === 'Ready');
  if (ready?.status === 'True') return undefined;
  if (!expectsNetwork && ready?.message?.startsWith('container runtime network not ready')) return undefined;
  return ready?.message ?? 'Its kubelet has not reported to the API server.';
}

export function isManaged(live: KubeNode): boolean {
  return MANAGED in live.metadata.annotations;
}
