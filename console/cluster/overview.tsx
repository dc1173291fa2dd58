import { Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ClusterStatus, Condition, PartCondition } from '../../shared/contract/cluster.ts';
import { partStanding } from '../fleet/standing.ts';
import { Notice } from '../ui/feedback.tsx';
import { fromNow, words } from '../ui/format.ts';
import { LongError } from '../ui/long-error.tsx';
import { Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import type { Tone } from '../ui/tone.ts';
import { Rows } from '../ui/values.tsx';
import { Flux } from './flux.tsx';
import { Nodes } from './nodes.tsx';

const NAMES: Record<string, string> = { Addons: 'Add-ons', KubeVip: 'kube-vip' };

function toneOf(condition: Condition | PartCondition): Tone {
  if (condition.type === 'Reconciling') return condition.status === 'True' ? 'busy' : 'idle';
  if (condition.type === 'Stalled') return condition.status === 'True' ? 'bad' : 'idle';
  return partStanding(condition).tone;
}

export function Overview({ cluster }: { cluster: ClusterStatus }): ReactNode {
  const { drift, suspension } = cluster.repair ?? {};
  const unlisted = drift ? drift.count - drift.items.length : 0;
  return (
    <Stack>
      {cluster.warnings.map(({ kind, message }) => (
        <Notice key={kind} tone="warn" title={words(kind)}>
          {message}
        </Notice>
      ))}
      {cluster.notes.map((note) => (
        <Text key={note} c="dimmed" size="sm">
          {note}
        </Text>
      ))}
      {drift && (
        <Notice tone="warn" title={`Drift, first seen ${fromNow(drift.since)}`}>
          {[...drift.items, ...(unlisted > 0 ? [`and ${unlisted} more`] : [])].join('\n')}
        </Notice>
      )}
      {suspension && (
        <Notice tone="idle" title="Checks and repairs are suspended">
          By {suspension.by}, {fromNow(suspension.at)}. Run 'keelson resume {cluster.name}' to go on.
        </Notice>
      )}
      <Panel title="Conditions">
        <Rows
          widths={['16.67%', '16.67%', '16.67%']}
          items={[...cluster.conditions, ...cluster.parts]}
          keyOf={({ type }) => type}
          columns={{
            condition: ({ type }) => <strong className="status">{NAMES[type] ?? type}</strong>,
            status: (condition) => <Status tone={toneOf(condition)} text={condition.status} />,
            reason: ({ reason }) => <span className="status">{words(reason)}</span>,
            message: ({ message }) => (
              <div className="prose">
                <LongError text={message} />
              </div>
            ),
          }}
        />
      </Panel>
      <Nodes cluster={cluster} />
      {cluster.parts.some(({ type }) => type === 'Flux') && <Flux cluster={cluster.name} />}
    </Stack>
  );
}
