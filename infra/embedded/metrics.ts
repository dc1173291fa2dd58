import { Counter, Gauge, Registry } from 'prom-client';
import { isReady } from '../../shared/base/conditions.ts';
import type { ClusterSummary } from '../../shared/contract/cluster.ts';
import type { Webhook } from './webhook.ts';

type Sample = [labels: Record<string, string>, value: number];

interface ClusterGauge {
  name: string;
  help: string;
  /** Besides `cluster`. */
  labels?: string[];
  samplesOf(cluster: ClusterSummary): Sample[];
}

/** What has never been seen has no sample, rather than one from 1970. */
function timestamp(at: string | undefined, labels: Sample[0] = {}): Sample[] {
  return at ? [[labels, Date.parse(at) / 1000]] : [];
}

const CLUSTER_GAUGES: ClusterGauge[] = [
  {
    name: 'ready',
    help: 'Is 1 if the Ready condition is True, and 0 if it is False or Unknown.',
    samplesOf: ({ conditions }) => [[{}, Number(isReady(conditions))]],
  },
  {
    name: 'condition',
    help: 'The present status of each condition of the cluster and of its parts.',
    labels: ['type', 'status', 'reason'],
    samplesOf: ({ conditions, parts }) =>
      [...conditions, ...parts].map(({ type, status, reason }) => [{ type, status, reason }, 1]),
  },
  {
    name: 'health',
    help: 'The present status of each kind of use that Ready rests on.',
    labels: ['type', 'status', 'reason'],
    samplesOf: ({ health }) => health.map(({ type, status, reason }) => [{ type, status, reason }, 1]),
  },
  {
    name: 'health_observed_timestamp_seconds',
    help: 'When the evidence for each of those was seen.',
    labels: ['type'],
    samplesOf: ({ health }) => health.flatMap(({ type, observedAt }) => timestamp(observedAt, { type })),
  },
  {
    name: 'checked_timestamp_seconds',
    help: "When the cluster's health was last observed.",
    samplesOf: ({ checkedAt }) => timestamp(checkedAt),
  },
  {
    name: 'warning',
    help: 'Each warning that the cluster has.',
    labels: ['kind'],
    samplesOf: ({ warnings }) => warnings.map(({ kind }) => [{ kind }, 1]),
  },
  {
    name: 'certificate_expiry_timestamp_seconds',
    help: 'When its first certificate or CA expires.',
    samplesOf: ({ certificatesExpireAt }) => timestamp(certificatesExpireAt),
  },
  {
    name: 'repair',
    help: 'The present state of scheduled repair.',
    labels: ['state'],
    samplesOf: ({ repair }) => (repair ? [[{ state: repair.state }, 1]] : []),
  },
  {
    name: 'drift_items',
    help: 'The differences that the last check found, and that no run has put right since.',
    samplesOf: ({ repair }) => [[{}, repair?.drift?.count ?? 0]],
  },
  { name: 'nodes', help: 'The number of its nodes.', samplesOf: ({ nodeCount }) => [[{}, nodeCount]] },
  {
    name: 'generation',
    help: 'The newest generation of its spec.',
    samplesOf: ({ generation }) => [[{}, generation]],
  },
  {
    name: 'applied_generation',
    help: 'The last generation that was applied whole.',
    samplesOf: ({ appliedGeneration }) => [[{}, appliedGeneration]],
  },
  {
    name: 'info',
    help: 'Its version, and whether something else built it.',
    labels: ['kubernetes_version', 'linked'],
    samplesOf: ({ kubernetesVersion = '', linked }) => [
      [{ kubernetes_version: kubernetesVersion, linked: String(linked) }, 1],
    ],
  },
  {
    name: 'label',
    help: 'Each label of the cluster.',
    labels: ['name', 'value'],
    samplesOf: ({ labels }) => Object.entries(labels).map(([name, value]) => [{ name, value }, 1]),
  },
];

export interface Measured {
  version: string;
  /** As `keelson list` gets them. */
  clusters: ClusterSummary[];
  webhook?: Pick<Webhook, 'counts' | 'waiting'>;
}

/** In Prometheus's text format. The registry is new each time, so that no series outlives what it describes. */
export function renderMetrics({ version, clusters, webhook }: Measured): Promise<string> {
  const registry = new Registry();
  const metric = (name: string, help: string, labelNames: string[] = []) => {
    return { name: `keelson_${name}`, help, labelNames, registers: [registry] };
  };
  new Gauge(metric('build_info', "Keelson's version.", ['version'])).set({ version }, 1);
  new Gauge(metric('clusters', 'The number of clusters in this home.')).set(clusters.length);
  for (const { name, help, labels = [], samplesOf } of CLUSTER_GAUGES) {
    const gauge = new Gauge(metric(`cluster_${name}`, help, ['cluster', ...labels]));
    for (const cluster of clusters) {
      for (const [own, value] of samplesOf(cluster)) gauge.set({ cluster: cluster.name, ...own }, value);
    }
  }
  if (webhook) {
    new Gauge(metric('webhook_waiting_messages', 'Messages that are yet to be delivered.')).set(
      webhook.waiting,
    );
    const ended = new Counter(metric('webhook_messages_total', 'Messages delivered or dropped.', ['result']));
    for (const [result, count] of Object.entries(webhook.counts)) ended.inc({ result }, count);
  }
  return registry.metrics();
}
