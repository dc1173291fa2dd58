import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { counted } from '../../shared/contract/counted.ts';
import { RolloutRows, useRollouts } from '../rollouts/rollouts-page.tsx';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { clusterLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows } from '../ui/values.tsx';
import { concernsOf, type Row } from './rows.ts';
import { useFleet } from './use-fleet.ts';

/** The first line of the weightiest thing that is said of it. */
function causeOf({ cluster: { conditions, parts, repair, warnings } }: Row): string | undefined {
  const troubled = [...conditions, ...parts].filter(({ type, status }) =>
    type === 'Stalled' ? status === 'True' : type !== 'Reconciling' && status !== 'True',
  );
  const messages = [
    ...troubled.map(({ message }) => message),
    repair?.drift?.items.join(', '),
    warnings[0]?.message,
  ];
  return messages.find(Boolean)?.split('\n')[0];
}

function Clusters({ rows }: { rows: Row[] }): ReactNode {
  const all = rows
    .map((row) => ({ row, concerns: concernsOf(row) }))
    .filter(({ concerns }) => concerns.length > 0);
  const isBad = ({ concerns }: (typeof all)[number]): number => Number(concerns[0]?.tone === 'bad');
  return (
    <Panel
      title="Clusters"
      aside={
        <span className="dimmed">
          {all.length} of {counted(rows.length, 'cluster')}
        </span>
      }
    >
      {all.length === 0 ? (
        <Empty>No cluster needs attention.</Empty>
      ) : (
        <Rows
          widths={['20%', '35%']}
          items={all.toSorted((a, b) => isBad(b) - isBad(a))}
          keyOf={({ row }) => row.cluster.name}
          columns={{
            name: ({ row: { cluster } }) => (
              <a className="prose" href={clusterLink(cluster.name)}>
                {cluster.name}
              </a>
            ),
            trouble: ({ concerns }) => (
              <Group gap="2px 14px">
                {concerns.map((concern) => (
                  <Status key={concern.text} {...concern} />
                ))}
              </Group>
            ),
            cause: ({ row }) => <span className="prose">{causeOf(row)}</span>,
          }}
        />
      )}
    </Panel>
  );
}

export function AttentionPage(): ReactNode {
  const [fleet, rollouts] = [useFleet(), useRollouts()];
  return (
    <Page title="Needs attention">
      <Loaded query={rollouts}>
        {(all) => {
          const waiting = all.filter(({ state }) => state === 'Halted' || state === 'AwaitingApproval');
          return (
            waiting.length > 0 && (
              <Panel title="Rollouts">
                <RolloutRows rollouts={waiting} />
              </Panel>
            )
          );
        }}
      </Loaded>
      <Loaded query={fleet}>{(rows) => <Clusters rows={rows} />}</Loaded>
    </Page>
  );
}
