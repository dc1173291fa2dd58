import { CHANGE_SIGNS, type Plan } from '../../shared/contract/plan.ts';
import { describeEviction, describeRemovals } from '../../shared/contract/plan-text.ts';
import type { Line } from './lines.tsx';

export interface Section {
  title: string;
  detail?: string;
  lines: Line[];
}

const WAVE_TITLES = { etcd: 'etcd', controlplane: 'Control planes', node: 'Nodes', 'kube-vip': 'kube-vip' };

function each(sign: Line['sign'], names: string[] | undefined, text: (name: string) => string): Line[] {
  return (names ?? []).map((name) => ({ sign, text: text(name) }));
}

function differenceLines({ path, before, after }: NonNullable<Plan['differences']>[number]): Line[] {
  // Both are the mask.
  if (before === after) return [{ sign: '~', text: `${path}: (a secret, changed)` }];
  return [
    ...each('-', before === undefined ? [] : [before], (value) => `${path}: ${value}`),
    ...each('+', after === undefined ? [] : [after], (value) => `${path}: ${value}`),
  ];
}

/** What has to be typed before the plan may be applied. */
export function erasuresOf({ removals, prunes = [] }: Plan): string[] {
  return [...new Set([...removals, ...prunes])];
}

function orderOf({ waves, snapshotOn, restores }: Plan): string[] {
  const order = Object.entries(WAVE_TITLES).flatMap(([phase, title]) => {
    const own = waves[phase as keyof typeof WAVE_TITLES] ?? [];
    return own.length > 1 ? `${title}: ${own.map((wave) => wave.join(' + ')).join(', then ')}` : [];
  });
  return [
    ...(snapshotOn ? [`A snapshot of etcd is saved on ${snapshotOn} first.`] : []),
    ...(restores ? [`etcd's data is replaced with the snapshot ${restores}.`] : []),
    ...order,
  ];
}

export function sectionsOf(plan: Plan): Section[] {
  const { differences = [], etcdMembers } = plan;
  const sections: Section[] = [
    {
      title: 'Spec',
      lines: differences.flatMap(differenceLines),
    },
    {
      title: 'Removals',
      lines: [
        ...each('-', describeRemovals(plan), (text) => text),
        ...each('-', plan.prunes, (name) => `${name}: removed, with the data that it holds`),
      ],
    },
    ...plan.hosts.map(({ name, address, roles, isNew, changes }) => ({
      title: name,
      detail: `${address} · ${roles.join(', ')}`,
      lines: isNew
        ? each('+', [name], () => 'joins the cluster')
        : changes.map(({ action, subject, details }) => ({
            sign: CHANGE_SIGNS[action],
            text: `${action} ${subject}${details.length > 0 ? `: ${details.join(', ')}` : ''}`,
          })),
    })),
    ...(plan.evictions ?? []).map(describeEviction).map(({ heading, pods }) => ({
      title: 'Evictions',
      detail: heading,
      lines: each('-', pods, (text) => text),
    })),
    {
      title: 'etcd members',
      lines: [
        ...each('-', etcdMembers?.lost, (name) => `${name}: dead or without its data, and removed first`),
        ...each('+', etcdMembers?.joining, (name) => `${name}: joins as a learner`),
        ...each('-', etcdMembers?.leaving, (name) => `${name}: removed, with its copy of the data`),
      ],
    },
    {
      title: 'In the cluster',
      lines: plan.addons.map(({ action, object }) => ({
        sign: action === 'apply' ? '+' : '-',
        text: object,
      })),
    },
    { title: 'Order', lines: each(' ', orderOf(plan), (text) => text) },
  ];
  return sections.filter(({ lines }) => lines.length > 0);
}

export function notesOf({ cluster, deferred = [], rotations = [], notes }: Plan): string[] {
  return [
    ...deferred.map(({ host, subject, reason }) => `${host}: ${subject} waits, since ${reason}.`),
    ...rotations.map(
      ({ kind }) =>
        `The spec asks for a rotation, which the console does not start: run 'keelson rotate ${kind} ${cluster}' afterwards.`,
    ),
    ...notes,
  ];
}
