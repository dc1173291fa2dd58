import type { AgentStatus } from '../../shared/contract/agent.ts';
import type {
  ClusterStatus,
  ClusterSummary,
  Condition,
  PartCondition,
} from '../../shared/contract/cluster.ts';
import { counted } from '../../shared/contract/counted.ts';
import type { Inventory } from '../../shared/contract/heartbeat.ts';
import type { RepairStatus } from '../../shared/contract/repair.ts';
import { isOlder, NEWEST_MINOR, newestPatchOf } from '../../shared/spec/version-table.ts';
import { ageOf, formatBackups } from '../snapshot/format-backups.ts';
import { paint, paintState, type Style } from '../terminal/colour.ts';
import { formatWarning, indent, table } from '../terminal/output.ts';

const NO_AGENT =
  'No agent is installed. It is optional, and needs a way from the cluster to this home: see `agent` in the spec.';

const DAY_MS = 86_400_000;

const UNREADY_STATES: Record<string, string> = {
  Down: 'Down',
  Degraded: 'Degraded',
  NotObserved: 'Unknown',
  Stale: 'Unknown',
  SiteOffline: 'Site offline',
};

function readiness({ conditions }: ClusterSummary): Condition | undefined {
  return conditions.find(({ type }) => type === 'Ready');
}

function stateOf(cluster: ClusterSummary): string {
  const held = cluster.conditions.filter(({ status }) => status === 'True').map(({ type }) => type);
  const states = [UNREADY_STATES[readiness(cluster)?.reason ?? ''] ?? [], held].flat();
  return states.map(paintState).join(', ') || paintState('Not ready');
}

function troubleOf(cluster: ClusterSummary): string {
  const { reason = '', message = '' } = readiness(cluster) ?? {};
  return reason in UNREADY_STATES ? (message.split('\n')[0] ?? '') : '';
}

function labelsOf({ labels }: ClusterSummary): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .sort()
    .join(',');
}

/** The newest release that this Keelson knows, of the cluster's minor or else of all. */
function newerThan({ kubernetesVersion: version, linked }: ClusterSummary): string {
  if (!version || linked) return '';
  const newer = [newestPatchOf(version), newestPatchOf(NEWEST_MINOR)].find(
    (each) => each && isOlder(version, `v${each}`),
  );
  return newer ? `v${newer}` : '';
}

function backupAgeOf({ backups }: ClusterSummary, nowMs: number): string {
  if (!backups) return '';
  const savedAt = [backups.onHosts?.savedAt, backups.inHome?.savedAt].filter(Boolean).sort().at(-1);
  return savedAt ? ageOf({ savedAt }, nowMs) : 'none';
}

export function formatList(clusters: ClusterSummary[], nowMs = Date.now()): string {
  const rows = clusters.map((cluster) => {
    const { name, kubernetesVersion = '', nodeCount, generation, parts } = cluster;
    const agent = parts.find(({ type }) => type === 'Agent')?.reason ?? '';
    const counts = [nodeCount, generation].map(String);
    return [
      name,
      stateOf(cluster),
      kubernetesVersion,
      newerThan(cluster),
      ...counts,
      backupAgeOf(cluster, nowMs),
      agent,
      labelsOf(cluster),
      troubleOf(cluster),
    ];
  });
  const trouble = clusters.some(troubleOf) ? 'TROUBLE' : '';
  return table([
    ['NAME', 'STATE', 'VERSION', 'BEHIND', 'NODES', 'GENERATION', 'BACKUP', 'AGENT', 'LABELS', trouble],
    ...rows,
  ]);
}

function formatInventory({ kubernetesVersion, nodes, workloads, flux }: Inventory): string[] {
  const troubledNodes = nodes.items.filter(({ ready }) => !ready);
  const troubledFlux = flux?.items.filter(({ compliance }) => compliance !== 'Compliant') ?? [];
  return [
    `Kubernetes ${kubernetesVersion}`,
    `${nodes.ready} of ${counted(nodes.total, 'node is', 'nodes are')} Ready`,
    ...troubledNodes.map(({ name, message = 'not Ready' }) => indent(`${name}: ${message}`)),
    `${workloads.ready} of ${counted(workloads.total, 'workload is', 'workloads are')} ready`,
    ...workloads.unready.map(({ kind, namespace, name, ready, desired }) =>
      indent(`${kind} ${namespace}/${name}: ${ready} of ${desired}`),
    ),
    ...(flux
      ? [`${flux.compliant} of ${counted(flux.total, 'Flux object is', 'Flux objects are')} compliant`]
      : []),
    ...troubledFlux.map(({ kind, namespace, name, compliance, message = '' }) =>
      indent(`${kind} ${namespace}/${name}: ${compliance} ${message}`.trimEnd()),
    ),
  ];
}

function formatAgent({ version, externallyManaged, lastHeartbeat, inventory }: AgentStatus): string {
  const title = ['Agent', version, externallyManaged && '(externally managed)'].filter(Boolean).join(' ');
  if (!lastHeartbeat) return `${title} has not reported yet.`;
  const lines = inventory ? formatInventory(inventory) : [];
  return [`${title} reported at ${lastHeartbeat}`, ...lines.map(indent)].join('\n');
}

/** Of a linked cluster's nodes, only the agent knows. */
function formatNodes({ nodes, agent }: ClusterStatus): string | undefined {
  if (nodes.length > 0) {
    const rows = nodes.map(({ name, address, roles, state, kubeletVersion = '', message = '' }) => {
      return [name, address, roles.join(','), paintState(state), kubeletVersion, message];
    });
    return table([['NODE', 'ADDRESS', 'ROLES', 'STATE', 'KUBELET', ''], ...rows]);
  }
  const { items = [], total = 0 } = agent?.inventory?.nodes ?? {};
  if (items.length === 0) return undefined;
  const rows = items.map(({ name, ready, kubeletVersion }) => [
    name,
    paintState(ready ? 'Ready' : 'NotReady'),
    kubeletVersion,
  ]);
  const rest = total > items.length ? `\nand ${total - items.length} more` : '';
  return table([['NODE', 'STATE', 'KUBELET'], ...rows]) + rest;
}

export function formatRepair({ state, suspension, heldNodes, drift, isUnattended }: RepairStatus): string {
  const restored = suspension?.restored ? `, with Flux, after the restore of ${suspension.restored}` : '';
  const suspender = suspension
    ? `${suspension.by} at ${suspension.at}${restored}`
    : "the spec's reconcile.policy";
  const standing = {
    Active: isUnattended ? "only on request, since 'keelson serve' is not running" : 'on',
    ReportOnly: 'report only',
    Halted: paint('red', 'halted'),
    Suspended: `suspended by ${suspender}`,
  };
  const lines = [`Repair: ${standing[state]}`];
  if (heldNodes.length > 0) lines.push(`On hold: ${heldNodes.join(', ')}`);
  if (drift) lines.push(`Drift since ${drift.since}:`, ...drift.items.map(indent));
  if (drift && drift.count > drift.items.length)
    lines.push(indent(`and ${drift.count - drift.items.length} more`));
  return lines.join('\n');
}

function styleOf({ type, status }: Condition | PartCondition): Style | undefined {
  if (status === 'Unknown') return 'yellow';
  if (type === 'Reconciling') return status === 'True' ? 'yellow' : undefined;
  if (type === 'Stalled') return status === 'True' ? 'red' : undefined;
  return status === 'True' ? 'green' : 'red';
}

function formatCondition(condition: Condition | PartCondition): string {
  const { type, status, reason, message } = condition;
  return `${paint(styleOf(condition), `${type}=${status}`)} (${reason})${message && `\n${indent(message)}`}`;
}

function formatHealth({ name, health }: ClusterSummary): string {
  const lines = health.map(({ type, status, reason, message, observedAt }) => {
    const state = paint(({ True: 'green', False: 'red', Unknown: 'yellow' } as const)[status], reason);
    const head = `${type.padEnd(11)} ${state} at ${observedAt.slice(0, 19)}Z`;
    return status === 'True' ? `${head}  ${message}` : `${head}\n${indent(message)}`;
  });
  const isStale = health.some(({ reason }) => reason === 'Stale');
  return [...lines, ...(isStale ? [`Run 'keelson status ${name} --check' to look now.`] : [])].join('\n');
}

function formatExpiry(at: string, now: number): string {
  const days = Math.floor((Date.parse(at) - now) / DAY_MS);
  return days < 0
    ? `Certificates: ${paint('red', `the first expired at ${at}`)}`
    : `Certificates: the first expires at ${at}, in ${counted(days, 'day')}`;
}

function formatTakeover({ name, takeover }: ClusterSummary): string | undefined {
  const [finish, undo] = ['finish', 'undo'].map((flag) => `'keelson takeover --${flag} ${name}'`);
  const stages = {
    trial: `on trial, with RKE's containers kept. End it with ${finish}, or go back with ${undo}.`,
    finishing: `RKE's containers are being removed. If that has stopped, run ${finish} again.`,
    undoing: `being handed back to RKE. If that has stopped, run ${undo} again.`,
  };
  return takeover && `Takeover: ${stages[takeover]}`;
}

/** Until then, a part that the spec asks for may be missing only because the run did not get that far. */
function isAppliedWhole({ generation, appliedGeneration }: ClusterSummary): boolean {
  return appliedGeneration > 0 && appliedGeneration === generation;
}

export function formatStatus(cluster: ClusterStatus, now = Date.now()): string {
  const checked = cluster.checkedAt ? `, checked ${cluster.checkedAt}` : '';
  const labels = labelsOf(cluster) && `\nLabels: ${labelsOf(cluster)}`;
  const conditions = [...cluster.conditions, ...cluster.parts].map(formatCondition);
  const upkeep = [
    cluster.site && `Site: ${cluster.site.name}, ${cluster.site.isOnline ? 'online' : 'offline'}`,
    formatTakeover(cluster),
    cluster.certificatesExpireAt && formatExpiry(cluster.certificatesExpireAt, now),
    cluster.backups && formatBackups(cluster.backups, now),
    cluster.repair && formatRepair(cluster.repair),
  ];
  const sections = [
    `${cluster.name}: ${stateOf(cluster)} (generation ${cluster.generation}${checked})${labels}`,
    conditions.join('\n'),
    formatHealth(cluster),
    [...cluster.warnings.map(formatWarning), ...cluster.notes.map((note) => `Note: ${note}`)].join('\n'),
    upkeep.filter(Boolean).join('\n'),
    formatNodes(cluster),
    cluster.agent ? formatAgent(cluster.agent) : isAppliedWhole(cluster) && NO_AGENT,
  ];
  return sections.filter(Boolean).join('\n\n');
}
