import { counted } from '../../shared/contract/counted.ts';
import {
  dropToken,
  type FleetDetail,
  type FleetMember,
  type FleetPreview,
  type FleetSummary,
  type Rollout,
  type RolloutTarget,
} from '../../shared/contract/fleet.ts';
import { paintState } from '../terminal/colour.ts';
import { indent, table } from '../terminal/output.ts';

const PLANNED: Record<FleetMember['action'], string> = {
  gain: 'gains it',
  change: 'changes',
  recheck: 'is checked again',
  drop: 'LOSES IT',
  unchanged: 'unchanged',
  keep: 'drops out, and keeps it',
  skip: 'is skipped',
};

const STANDING: Record<FleetMember['action'], string> = {
  ...PLANNED,
  gain: 'lacks it',
  change: 'has another revision',
  recheck: 'has it, unreleased or unfinished',
  unchanged: 'up to date',
  keep: 'dropped out, and keeps it',
  skip: 'behind',
};

function describe({ action, obstacle }: FleetMember, words: typeof PLANNED): string {
  return obstacle ? `${words[action]}: ${obstacle}` : words[action];
}

/** The clusters that have dropped out, and could lose it now. */
export function droppable(members: FleetMember[]): FleetMember[] {
  return members.filter(({ action, obstacle }) => action === 'keep' && !obstacle);
}

export function howToDrop(members: FleetMember[]): string[] {
  const tokens = droppable(members).map(dropToken);
  if (tokens.length === 0) return [];
  return [
    `To take it from the clusters that keep it, with the workloads that it prunes: --confirm ${tokens.join(' ')}`,
  ];
}

export function formatPreview({
  name,
  selector,
  revision,
  hasChanges,
  clusters,
  unconfirmedPrunes,
}: FleetPreview): string {
  const target = revision ? `revision ${revision}` : 'a new revision';
  const listed = clusters
    .filter(({ action }) => action !== 'unchanged')
    .sort((a, b) => (a.wave ?? Number.MAX_VALUE) - (b.wave ?? Number.MAX_VALUE));
  const rows = listed.map((member) => [
    `${member.wave ?? '-'}`,
    member.cluster,
    member.revision ?? '-',
    describe(member, PLANNED),
  ]);
  const moving = listed.filter(({ wave }) => wave);
  const counts = `${counted(moving.length, 'cluster')} in ${counted(moving.at(-1)?.wave ?? 0, 'wave')}, ${clusters.length - listed.length} unchanged.`;
  return [
    selector === undefined ? `${name}: to be removed` : `${name}: ${target}, for ${selector}`,
    ...(rows.length > 0 ? [indent(table([['WAVE', 'CLUSTER', 'HAS', 'PLAN'], ...rows]))] : []),
    hasChanges ? counts : 'No changes.',
    ...(unconfirmedPrunes.length > 0
      ? [
          `It deletes kustomizations with their workloads, which needs: --confirm ${unconfirmedPrunes.join(' ')}`,
        ]
      : []),
    ...howToDrop(clusters),
  ].join('\n');
}

export function formatSummaries(summaries: FleetSummary[]): string {
  if (summaries.length === 0) return "There is no fleet configuration. 'keelson fleet apply' creates one.";
  return table([
    ['NAME', 'SELECTOR', 'STATE', 'REVISION', 'RELEASED', 'CLUSTERS'],
    ...summaries.map(
      ({ name, selector = '-', state, revision = '-', releasedRevision = '-', clusterCount }) => [
        name,
        selector,
        state,
        revision,
        releasedRevision,
        `${clusterCount}`,
      ],
    ),
  ]);
}

function formatTarget({ cluster, action, status, executionId }: RolloutTarget, wave: number): string[] {
  return [`${wave}`, cluster, action, paintState(status ?? 'not started'), executionId ?? ''];
}

export function formatDetail(detail: FleetDetail, rollout?: Rollout): string {
  const members = detail.clusters.map((member) => [
    member.cluster,
    member.revision ?? '-',
    describe(member, STANDING),
  ]);
  const targets = (rollout?.waves ?? []).flatMap((wave, index) =>
    wave.map((target) => [...formatTarget(target, index + 1), target.message?.split('\n')[0] ?? '']),
  );
  return [
    formatSummaries([detail]),
    members.length > 0
      ? table([['CLUSTER', 'REVISION', 'STATE'], ...members])
      : 'No cluster matches it or has it.',
    ...howToDrop(detail.clusters),
    ...(rollout ? [`Rollout ${rollout.id}, by ${rollout.requestedBy}: ${rollout.status}`] : []),
    ...(targets.length > 0
      ? [table([['WAVE', 'CLUSTER', 'ACTION', 'STATUS', 'EXECUTION', 'MESSAGE'], ...targets])]
      : []),
  ].join('\n\n');
}
