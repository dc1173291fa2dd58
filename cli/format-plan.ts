import type { Change, HostPlan, MembershipChange, Plan } from '../shared/contract/plan.ts';
import { formatWarning } from './output.ts';

const SIGNS: Record<Change['action'], string> = {
  install: '+',
  start: '~',
  restart: '~',
  update: '~',
  remove: '-',
  stop: '-',
};
const WAVE_TITLES = {
  etcd: 'etcd',
  controlplane: 'control planes',
  node: 'nodes',
  'kube-vip': 'kube-vip',
} as const;

function formatHost({ name, address, roles, isNew, changes }: HostPlan): string[] {
  const heading = `${name} (${address}; ${roles.join(', ')})`;
  if (isNew) return [`+ ${heading}`];
  return [
    `~ ${heading}`,
    ...changes.map(({ action, subject, details }) => {
      return `    ${SIGNS[action]} ${action} ${subject}${details.length > 0 ? `: ${details.join(', ')}` : ''}`;
    }),
  ];
}

function formatMembers({ lost = [], joining = [], leaving = [] }: Partial<MembershipChange> = {}): string[] {
  return [
    ...lost.map((name) => `- etcd/${name}: dead or without its data, and removed from the members first`),
    ...joining.map((name) => `+ etcd/${name}: joins as a learner, and votes once it has caught up`),
    ...leaving.map((name) => `- etcd/${name}: removed from the members, with its copy of the data`),
  ];
}

export function formatPlan(plan: Plan): string {
  const waiting = (plan.deferred ?? []).map(
    ({ host, subject, reason }) => `${host}: ${subject} waits, since ${reason}.`,
  );
  const notes = [
    ...[...waiting, ...plan.notes].map((note) => `Note: ${note}`),
    ...(plan.warnings ?? []).map(formatWarning),
  ];
  if (!plan.hasChanges) return [`No changes: ${plan.cluster} matches its spec.`, ...notes].join('\n');
  const order = Object.entries(WAVE_TITLES).flatMap(([phase, title]) => {
    const waves = plan.waves[phase as keyof typeof WAVE_TITLES] ?? [];
    return waves.length > 1
      ? `Waves of ${title}: ${waves.map((wave) => wave.join(' + ')).join(', then ')}`
      : [];
  });
  const version = plan.kubernetesVersion && ` (Kubernetes ${plan.kubernetesVersion})`;
  return [
    `Plan for ${plan.cluster}${version}, against generation ${plan.generation}:`,
    ...plan.hosts.flatMap(formatHost),
    ...plan.addons.map(({ action, object }) => `${action === 'apply' ? '+' : '-'} ${object}`),
    ...plan.removals.map((name) => `- ${name}: removed from the cluster, and cleaned`),
    ...formatMembers(plan.etcdMembers),
    ...(plan.prunes ?? [])
      .filter((name) => !/^(etcd|cluster)\//.test(name))
      .map(
        (name) =>
          `- ${name}: removed, with ${name.startsWith('encryption-key/') ? 'all that is still stored under it' : 'the workloads and data that it holds'}`,
      ),
    ...(plan.restores ? [`etcd's data is replaced with the snapshot ${plan.restores}.`] : []),
    ...(plan.snapshotOn ? [`A snapshot of etcd is saved on ${plan.snapshotOn} first.`] : []),
    ...order,
    ...(plan.rotations ?? []).map(({ kind }) => `Afterwards, as the spec asks: keelson rotate ${kind}.`),
    ...notes,
  ].join('\n');
}
