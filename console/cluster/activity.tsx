import { Switch } from '@mantine/core';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Execution } from '../../shared/contract/execution.ts';
import { client } from '../api/client.ts';
import { EXECUTION_STANDINGS, titleOf } from '../execution/standing.ts';
import { useQueryParameters } from '../ui/address.ts';
import { Empty, Loaded } from '../ui/feedback.tsx';
import { duration } from '../ui/format.ts';
import { executionLink } from '../ui/links.ts';
import { Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows, When } from '../ui/values.tsx';

const LATEST = 100;

export function useExecutions(cluster: string): UseQueryResult<Execution[]> {
  return useQuery({
    queryKey: ['live', 'executions', cluster],
    queryFn: () => client.executions(cluster, LATEST),
    refetchInterval: 3000,
  });
}

function ExecutionRows({ executions }: { executions: Execution[] }): ReactNode {
  if (executions.length === 0) return <Empty>Nothing has run yet.</Empty>;
  return (
    <Rows
      items={executions}
      keyOf={({ id }) => id}
      columns={{
        operation: (execution) => <a href={executionLink(execution)}>{titleOf(execution)}</a>,
        result: ({ status, failure }) => (
          <>
            <Status {...EXECUTION_STANDINGS[status]} hint={failure?.message} />
            {failure?.step && <span className="dimmed"> at {failure.step}</span>}
          </>
        ),
        by: ({ requestedBy }) => <span className="prose">{requestedBy}</span>,
        started: ({ startedAt }) => <When at={startedAt} />,
        took: ({ startedAt, finishedAt }) =>
          finishedAt && (
            <span className="status">{duration(Date.parse(finishedAt) - Date.parse(startedAt))}</span>
          ),
        generation: ({ generation }) => generation,
      }}
    />
  );
}

export function Activity({ cluster }: { cluster: string }): ReactNode {
  const executions = useExecutions(cluster);
  const audit = useQuery({
    queryKey: ['live', 'audit', cluster],
    queryFn: () => client.history.audit(cluster, LATEST),
    refetchInterval: 10_000,
  });
  const [parameters, change] = useQueryParameters();
  const showsAll = !parameters.has('changes');
  const isShown = ({ operation, snapshot }: Execution): boolean =>
    showsAll ||
    (operation === 'snapshot' ? snapshot !== undefined : !['plan', 'diagnose', 'check'].includes(operation));
  return (
    <div className="columns">
      <Panel
        title="Executions"
        aside={
          <Switch
            size="xs"
            label="Also those that only look"
            checked={showsAll}
            onChange={() => change({ changes: showsAll ? 'only' : undefined })}
          />
        }
      >
        <Loaded query={executions}>{(all) => <ExecutionRows executions={all.filter(isShown)} />}</Loaded>
      </Panel>
      <Panel title="Audit trail">
        <Loaded query={audit}>
          {(entries) =>
            entries.length === 0 ? (
              <Empty>Nothing is on record. Reads of secrets, cancellations and refusals appear here.</Empty>
            ) : (
              <Rows
                items={entries}
                keyOf={({ at, action, detail }) => `${at} ${action} ${detail}`}
                columns={{
                  action: ({ action }) => <span className="status">{action}</span>,
                  by: ({ by }) => <span className="prose">{by}</span>,
                  when: ({ at }) => <When at={at} />,
                  detail: ({ detail }) => <span className="prose dimmed">{detail}</span>,
                }}
              />
            )
          }
        </Loaded>
      </Panel>
    </div>
  );
}
