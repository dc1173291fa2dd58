import { z } from 'zod';
import { sha256 } from '../../base/digest.ts';
import { contains, type KubeObject } from '../../base/kube-object.ts';
import type { KubeClient } from '../../kube/client.ts';
import { labelSelectorSchema, selects } from '../../kube/label-selector.ts';
import { type Pod, podsLabelled, whyPodsWait } from '../../kube/pods.ts';
import type { Blueprint } from '../../model/generation.ts';
import { budgetsOf, spentBy } from '../../spec/budget.ts';
import { type NodeSpec, ROLES, type Spec } from '../../spec/schema.ts';
import { essentialTolerations, openWorkers, schedulingOf, strategyOf } from './placement.ts';
import { clusterRole, clusterRoleBinding } from './rbac.ts';

const NAMESPACE = 'kube-system';
/** The label by which other software finds a cluster's DNS. */
const LABELS = { 'k8s-app': 'kube-dns' };
const METADATA = { name: 'coredns', namespace: NAMESPACE, labels: LABELS };
const BUDGET = 'keelson-coredns';
const PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: 9153, protocol: 'TCP' },
];

function corefile({ dns, services }: Spec): string {
  return [
    '.:53 {',
    '  errors',
    '  health {',
    '    lameduck 5s',
    '  }',
    '  ready',
    `  kubernetes ${services.kubelet.cluster_domain} ${dns.reversecidrs?.join(' ') ?? 'in-addr.arpa ip6.arpa'} {`,
    '    pods insecure',
    '    fallthrough in-addr.arpa ip6.arpa',
    '  }',
    '  prometheus :9153',
    `  forward . ${dns.upstreamnameservers.join(' ') || '/etc/resolv.conf'}`,
    '  cache 30',
    '  loop',
    '  loadbalance',
    '}',
    ...Object.entries(dns.stubdomains ?? {}).map(
      ([domain, servers]) => `${domain}:53 {\n  errors\n  cache 30\n  forward . ${servers.join(' ')}\n}`,
    ),
    '',
  ].join('\n');
}

/** A label that the spec does not set may be on any node. */
function possibleHosts({ nodes, dns }: Spec): NodeSpec[] {
  const open = openWorkers(nodes);
  const candidates = open.length > 0 && !dns.tolerations ? open : nodes;
  const selected = candidates.filter(({ labels }) => contains(labels, dns.node_selector));
  return selected.length > 0 ? selected : candidates;
}

/** At most one on each node that can take it. */
function replicasOf(spec: Spec): number {
  const { nodes, dns } = spec;
  const room = possibleHosts(spec).length;
  if (!dns.linear_autoscaler_params) return Math.min(2, room);
  const {
    nodes_per_replica = 4,
    min = 1,
    max = room,
    prevent_single_point_failure = true,
  } = dns.linear_autoscaler_params;
  const wanted = Math.ceil(nodes.length / Number(nodes_per_replica));
  return Math.min(Math.max(wanted, min, prevent_single_point_failure ? 2 : 1), max, room);
}

/**
 * Two pods never share a node, so one that is evicted may have to wait for its own. The budget leaves room for all
 * that a wave of drains can strand, and for any that is not sure of a node at all.
 */
function disruptionBudget(spec: Spec): KubeObject {
  const { nodes, dns } = spec;
  const open = openWorkers(nodes);
  const hosts = (open.length > 0 ? open : nodes).filter(({ labels }) => contains(labels, dns.node_selector));
  const [most, present] = [
    budgetsOf(spec),
    spentBy(spec, new Set(hosts.map((node) => node.hostname_override))),
  ];
  const left = ROLES.reduce((sum, role) => sum + Math.max(0, present[role] - most[role]), 0);
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { ...METADATA, name: BUDGET },
    spec: {
      selector: { matchLabels: LABELS },
      maxUnavailable: Math.max(1, replicasOf(spec) - left),
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
    },
  };
}

function deployment({ spec, release }: Blueprint): KubeObject {
  const { nodeSelector, tolerations: given = [] } = schedulingOf(spec.dns);
  const tolerations = [...essentialTolerations(spec), ...given];
  const container = {
    name: 'coredns',
    image: release.images.coredns,
    args: ['-conf', '/etc/coredns/Corefile'],
    ports: PORTS.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '512Mi' } },
    livenessProbe: { httpGet: { path: '/health', port: 8080 }, initialDelaySeconds: 60, failureThreshold: 5 },
    readinessProbe: { httpGet: { path: '/ready', port: 8181 }, periodSeconds: 2, failureThreshold: 5 },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      // Upstream's binary carries this capability, and will not start without it.
      capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] },
    },
    volumeMounts: [{ name: 'config', mountPath: '/etc/coredns', readOnly: true }],
  };
  const spread = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: LABELS } };
  const pod = {
    nodeSelector,
    ...(tolerations.length > 0 && { tolerations }),
    serviceAccountName: 'coredns',
    priorityClassName: spec.dns.options?.coredns_priority_class_name ?? 'system-cluster-critical',
    dnsPolicy: 'Default',
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 65532,
      runAsGroup: 65532,
      seccompProfile: { type: 'RuntimeDefault' },
      sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: '53' }],
    },
    // Required, or both would land on whichever node is ready first.
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [spread] } },
    containers: [container],
    volumes: [{ name: 'config', configMap: { name: 'coredns' } }],
  };
  const annotations = { 'keelson.dev/corefile': sha256(corefile(spec)) };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: METADATA,
    spec: {
      replicas: replicasOf(spec),
      selector: { matchLabels: LABELS },
      strategy: strategyOf(spec.dns) ?? { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1 } },
      template: { metadata: { labels: LABELS, annotations }, spec: pod },
    },
  };
}

export function corednsObjects(blueprint: Blueprint): KubeObject[] {
  const { spec } = blueprint;
  const verbs = ['list', 'watch'];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: METADATA },
    clusterRole('keelson:coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
    ]),
    clusterRoleBinding('keelson:coredns', 'keelson:coredns', {
      kind: 'ServiceAccount',
      name: 'coredns',
      namespace: NAMESPACE,
    }),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: METADATA, data: { Corefile: corefile(spec) } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { ...METADATA, name: 'kube-dns' },
      spec: { selector: LABELS, clusterIP: spec.services.kubelet.cluster_dns_server, ports: PORTS },
    },
    deployment(blueprint),
    disruptionBudget(spec),
  ];
}

const budgetSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ selector: labelSelectorSchema.optional() }).optional(),
});

/** Whether someone else's disruption budget covers CoreDNS. Kubernetes evicts no pod that has two. */
export async function hasOtherBudget(kube: KubeClient): Promise<boolean> {
  const budgets = await kube.list(
    `/apis/policy/v1/namespaces/${NAMESPACE}/poddisruptionbudgets`,
    budgetSchema,
  );
  return budgets.some(
    ({ metadata, spec }) => metadata.name !== BUDGET && spec?.selector && selects(spec.selector, LABELS),
  );
}

const count = z.number().default(0);
const rolloutSchema = z.object({
  metadata: z.object({ generation: z.number() }),
  spec: z.object({ replicas: z.number() }),
  status: z.object({
    observedGeneration: count,
    replicas: count,
    updatedReplicas: count,
    availableReplicas: count,
  }),
});

export function corednsPods(kube: KubeClient): Promise<Pod[]> {
  return podsLabelled(kube, NAMESPACE, LABELS);
}

/** Why the present version of CoreDNS is not serving, or undefined if it is. */
export async function corednsProblem(
  kube: KubeClient,
  pods: Pod[],
  nodes: string[],
): Promise<string | undefined> {
  const rollout = await kube.get(`/apis/apps/v1/namespaces/${NAMESPACE}/deployments/coredns`, rolloutSchema);
  if (!rollout) return 'its Deployment is missing';
  const { observedGeneration, replicas, updatedReplicas, availableReplicas } = rollout.status;
  // One pod is enough: a worker may be cordoned. None of an older version may hide a new one that fails.
  const isCurrent = observedGeneration >= rollout.metadata.generation && updatedReplicas === replicas;
  if (!isCurrent || availableReplicas === 0) return whyPodsWait(pods);
  // A deleted Node's pods count as available for up to a minute, while one that is ending may still answer.
  const serving = pods.filter(({ isServing }) => isServing);
  const isGone = serving.length > 0 && serving.every(({ node = '' }) => !nodes.includes(node));
  return isGone ? 'its pods are on nodes that were removed' : undefined;
}

/** One of the `absent` nodes, if CoreDNS is only on those, or has nowhere else to go. */
export function corednsStrandedOn(spec: Spec, pods: Pod[], absent: string[]): string | undefined {
  const anywhere = possibleHosts(spec).map((node) => node.hostname_override);
  const places = pods.flatMap((pod) => pod.node ?? anywhere);
  return places.every((name) => absent.includes(name)) ? places[0] : undefined;
}
