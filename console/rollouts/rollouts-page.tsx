import { Code } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { StagedSummary } from '../../shared/contract/staged.ts';
import { client } from '../api/client.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { rolloutLink } from '../ui/links.ts';
import { Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows, When } from '../ui/values.tsx';
import { standingOf } from './standing.ts';

const LATEST = 100;

export function useRollouts(): UseQueryResult<StagedSummary[]> {
  return useQuery({
    queryKey: ['live', 'rollouts'],
    queryFn: () => client.rollouts.list(LATEST),
    refetchInterval: 5000,
  });
}

export function RolloutRows({ rollouts }: { rollouts: StagedSummary[] }): ReactNode {
  return (
    <Rows
      items={rollouts}
      keyOf={({ id }) => id}
      columns={{
        task: ({ id, title }) => <a href={rolloutLink(id)}>{title}</a>,
        state: ({ state }) => <Status {...standingOf(state)} />,
        selector: ({ selector = 'Every cluster' }) => <span className="prose">{selector}</span>,
        by: ({ policy, requestedBy }) => (
          <span className="prose">{policy ? `The policy ${policy}` : requestedBy}</span>
        ),
        started: ({ startedAt }) => <When at={startedAt} />,
      }}
    />
  );
}

export function RolloutsPage(): ReactNode {
  return (
    <Page title="Rollouts">
      <Panel title="Staged rollouts, newest first">
        <Loaded query={useRollouts()}>
          {(rollouts) =>
            rollouts.length > 0 ? (
              <RolloutRows rollouts={rollouts} />
            ) : (
              <Empty>
                There is none. <Code>keelson fleet upgrade</Code> and <Code>keelson fleet patch</Code> start
                one.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}
