import { counted } from '../../shared/contract/counted.ts';
import type { StagedDetail, StagedPreview, StagedSummary } from '../../shared/contract/staged.ts';
import { paintState } from '../terminal/colour.ts';
import { indent, table } from '../terminal/output.ts';
import { formatSeconds } from './pace.ts';

function planOf({ steps, wave, note }: StagedPreview['clusters'][number]): string {
  if (!wave) return `is left alone: ${note}`;
  return `${steps.join(', then ')}${note ? `; would wait now: ${note}` : ''}`;
}

export function formatStagedPreview({ title, soakSeconds, approveAfter, clusters }: StagedPreview): string {
  const listed = clusters
    .filter(({ wave, note }) => wave ?? note)
    .sort((a, b) => (a.wave ?? Number.MAX_VALUE) - (b.wave ?? Number.MAX_VALUE));
  const rows = listed.map((member) => [
    `${member.wave ?? '-'}`,
    member.cluster,
    member.version ?? '-',
    planOf(member),
  ]);
  const moving = listed.filter(({ wave }) => wave);
  const pace = [
    `${counted(moving.length, 'cluster')} in ${counted(moving.at(-1)?.wave ?? 0, 'wave')}, ${clusters.length - listed.length} unchanged.`,
    soakSeconds > 0 ? `Each has to stay healthy for ${formatSeconds(soakSeconds)}.` : 'There is no soak.',
    approveAfter.length > 0
      ? `It waits for an approval after wave ${approveAfter.join(' and ')}.`
      : 'It waits for no approval.',
  ];
  return [
    `${title}:`,
    ...(rows.length > 0 ? [indent(table([['WAVE', 'CLUSTER', 'RUNS', 'PLAN'], ...rows]))] : []),
    moving.length > 0 ? pace.join(' ') : 'No changes.',
  ].join('\n');
}

export function formatRollouts(rollouts: StagedSummary[]): string {
  if (rollouts.length === 0) return "There is no staged rollout. 'keelson fleet upgrade' starts one.";
  const rows = rollouts.map(({ id, state, title, selector = '-', policy, requestedBy }) => [
    id,
    paintState(state),
    title,
    selector,
    policy ? `the policy ${policy}` : requestedBy,
  ]);
  return table([['ID', 'STATE', 'TASK', 'SELECTOR', 'BY'], ...rows]);
}

export function formatStaged(rollout: StagedDetail): string {
  const rows = rollout.waves.flatMap((wave, index) =>
    wave.map(({ cluster, state, executionId = '', message = '' }) => [
      `${index + 1}`,
      cluster,
      paintState(state),
      executionId,
      message.split('\n')[0] ?? '',
    ]),
  );
  const parts = [
    formatRollouts([rollout]),
    table([['WAVE', 'CLUSTER', 'STATE', 'EXECUTION', 'MESSAGE'], ...rows]),
    rollout.message,
  ];
  return parts.filter(Boolean).join('\n\n');
}
