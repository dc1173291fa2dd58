import { counted } from '../../shared/contract/counted.ts';
import { grouped } from '../../shared/contract/grouped.ts';
import {
  CHANGE_SIGNS,
  type Change,
  type HostPlan,
  type MembershipChange,
  type Plan,
} from '../../shared/contract/plan.ts';
import {
  describeEviction,
  describeRemovals,
  describeUnknown,
  idleHeadline,
  isEmpty,
} from '../../shared/contract/plan-text.ts';
import { paint, type Style } from '../terminal/colour.ts';
import { formatWarning } from '../terminal/output.ts';

const STYLES: Record<string, Style> = { '+': 'green', '~': 'yellow', '-': 'red' };
const WAVE_TITLES = {
  etcd: 'etcd',
  controlplane: 'control planes',
  node: 'nodes',
  'kube-vip': 'kube-vip',
} as const;
/** Fewer hosts than this are easier to read one by one, with their addresses. */
const MIN_COLLAPSED = 4;

function paintBySign(line: string): string {
  return paint(STYLES[line.trimStart().charAt(0)], line);
}

function formatDifferences({ differences = [] }: Plan): string[] {
  const lines = differences.map(({ path, before, after }) => {
    if (before === undefined) return `  + ${path}: ${after}`;
    if (after === undefined) return `  - ${path}: ${before}`;
    return `  ~ ${path}: ${before === after ? '(a secret, changed)' : `${before} -> ${after}`}`;
  });
  return lines.length > 0 ? ['', 'Differences from the stored spec:', ...lines.map(paintBySign), ''] : [];
}

function formatChange({ action, subject, details }: Change): string {
  return `    ${CHANGE_SIGNS[action]} ${action} ${subject}${details.length > 0 ? `: ${details.join(', ')}` : ''}`;
}

function formatHosts(hosts: HostPlan[]): string[] {
  const likeness = ({ roles, changes }: HostPlan): string => JSON.stringify([roles, changes]);
  const changed = hosts.filter(({ isNew }) => !isNew);
  const alike = grouped(changed, likeness);

  return hosts.flatMap((host) => {
    const { name, address, isNew, changes } = host;
    const roles = host.roles.join(', ');
    if (isNew) return `+ ${name} (${address}; ${roles})`;
    const names = (alike.get(likeness(host)) ?? []).map((each) => each.name);
    if (names.length < MIN_COLLAPSED)
      return [`~ ${name} (${address}; ${roles})`, ...changes.map(formatChange)];
    if (names[0] !== name) return [];
    return [`~ ${names.join(', ')} (${names.length} hosts; ${roles})`, ...changes.map(formatChange)];
  });
}

function formatMembers({ lost = [], joining = [], leaving = [] }: Partial<MembershipChange> = {}): string[] {
  return [
    ...lost.map((name) => `- etcd/${name}: dead or without its data, and removed from the members first`),
    ...joining.map((name) => `+ etcd/${name}: joins as a learner, and votes once it has caught up`),
    ...leaving.map((name) => `- etcd/${name}: removed from the members, with its copy of the data`),
  ];
}

function formatPrunes({ prunes = [] }: Plan): string[] {
  return prunes
    .filter((name) => !/^(etcd|cluster)\//.test(name))
    .map(
      (name) =>
        `- ${name}: removed, with ${name.startsWith('encryption-key/') ? 'all that is still stored under it' : 'the workloads and data that it holds'}`,
    );
}

function formatEvictions({ evictions = [] }: Plan): string[] {
  return evictions
    .map(describeEviction)
    .flatMap(({ heading, pods }) => [`~ ${heading}`, ...pods.map((pod) => `    - ${pod}`)]);
}

function summarise({
  hosts,
  addons,
  removals,
  etcdMembers,
  restores,
  rotations = [],
  evictions = [],
}: Plan): string[] {
  const added = hosts.filter(({ isNew }) => isNew).length;
  const applied = addons.filter(({ action }) => action === 'apply').length;
  const counts: [number, string, string][] = [
    [added, 'host', 'add'],
    [hosts.length - added, 'host', 'change'],
    [removals.length, 'host', 'remove'],
    [new Set(Object.values(etcdMembers ?? {}).flat()).size, 'etcd member', 'change'],
    [applied, 'object', 'apply'],
    [addons.length - applied, 'object', 'remove'],
    [evictions.flatMap(({ pods }) => pods).length, 'pod', 'evict'],
    [restores ? 1 : 0, 'snapshot', 'restore'],
    [rotations.length, 'rotation', 'run'],
  ];
  const parts = counts
    .filter(([count]) => count > 0)
    .map(([count, noun, verb]) => `${counted(count, noun)} to ${verb}`);
  return parts.length > 0 ? ['', paint('bold', `In all: ${parts.join(', ')}.`)] : [];
}

export function formatPlan(plan: Plan): string {
  const waiting = (plan.deferred ?? []).map(
    ({ host, subject, reason }) => `${host}: ${subject} waits, since ${reason}.`,
  );
  const notes = [
    ...describeUnknown(plan).map((line) => `${paint('yellow', 'Unknown:')} ${line}`),
    ...[...waiting, ...plan.notes].map((note) => `${paint('bold', 'Note:')} ${note}`),
    ...(plan.warnings ?? []).map(formatWarning),
  ];
  const differences = formatDifferences(plan);
  if (!plan.hasChanges) {
    return [
      paint(isEmpty(plan) && waiting.length === 0 ? 'green' : 'bold', idleHeadline(plan)),
      ...differences,
      ...(differences.length > 0 && !plan.unknown?.length
        ? ["No host or object changes. 'keelson up' stores these."]
        : []),
      ...notes,
    ].join('\n');
  }
  const order = Object.entries(WAVE_TITLES).flatMap(([phase, title]) => {
    const waves = plan.waves[phase as keyof typeof WAVE_TITLES] ?? [];
    return waves.length > 1
      ? `Waves of ${title}: ${waves.map((wave) => wave.join(' + ')).join(', then ')}`
      : [];
  });
  const version = plan.kubernetesVersion && ` (Kubernetes ${plan.kubernetesVersion})`;
  const changes = [
    ...formatHosts(plan.hosts),
    ...plan.addons.map(({ action, object }) => `${action === 'apply' ? '+' : '-'} ${object}`),
    ...describeRemovals(plan).map((line) => `- ${line}`),
    ...formatMembers(plan.etcdMembers),
    ...formatPrunes(plan),
    ...formatEvictions(plan),
  ];
  return [
    paint('bold', `Plan for ${plan.cluster}${version}, against generation ${plan.generation}:`),
    ...differences,
    ...changes.map(paintBySign),
    ...(plan.restores ? [paint('red', `etcd's data is replaced with the snapshot ${plan.restores}.`)] : []),
    ...(plan.snapshotOn ? [`A snapshot of etcd is saved on ${plan.snapshotOn} first.`] : []),
    ...order,
    ...(plan.rotations ?? []).map(({ kind }) => `Afterwards, as the spec asks: keelson rotate ${kind}.`),
    ...notes,
    ...summarise(plan),
  ].join('\n');
}
