import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AgentStatus } from '../../shared/contract/agent.ts';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { counted } from '../../shared/contract/counted.ts';
import { partStanding } from '../fleet/standing.ts';
import { Empty, Notice } from '../ui/feedback.tsx';
import { fromNow } from '../ui/format.ts';
import { Facts, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows, When } from '../ui/values.tsx';

function AgentReport({
  agent: { state, message, lastHeartbeat, inventory },
}: {
  agent: AgentStatus;
}): ReactNode {
  const { nodes, workloads } = inventory ?? {};
  return (
    <Panel title="The agent's last report" aside={lastHeartbeat && <When at={lastHeartbeat} />}>
      <Stack p="md" gap="sm">
        {message && <Notice tone={state === 'Disconnected' ? 'bad' : 'idle'}>{message}</Notice>}
        <Facts
          facts={{
            Ready: nodes && `${nodes.ready} of ${counted(nodes.total, 'node')}`,
            Running: workloads && `${workloads.ready} of ${counted(workloads.total, 'workload')}`,
          }}
        />
        {workloads?.unready.map(({ kind, namespace, name, ready, desired }) => (
          <div key={`${kind} ${namespace} ${name}`} className="prose">
            {kind} {namespace}/{name}: {ready} of {desired}
          </div>
        ))}
      </Stack>
    </Panel>
  );
}

export function Health({ cluster: { conditions, health, agent } }: { cluster: ClusterStatus }): ReactNode {
  const ready = conditions.find(({ type }) => type === 'Ready');
  const verdict = ready && partStanding(ready);
  return (
    <Stack>
      {verdict && (
        <Notice
          tone={verdict.tone}
          title={`${ready.status === 'True' ? 'Ready' : verdict.text}, by evidence from ${fromNow(ready.observedAt ?? '')}`}
        >
          {ready.message}
        </Notice>
      )}
      <Panel title="Evidence">
        {health.length === 0 ? (
          <Empty>Nothing has been tried yet.</Empty>
        ) : (
          <Rows
            widths={['14%', '18%', '16%']}
            items={health}
            keyOf={({ type }) => type}
            columns={{
              check: ({ type }) => <strong>{type}</strong>,
              state: (check) => <Status {...partStanding(check)} />,
              seen: ({ observedAt }) => <When at={observedAt} />,
              found: ({ message }) => <div className="prose">{message}</div>,
            }}
          />
        )}
      </Panel>
      {agent && <AgentReport agent={agent} />}
    </Stack>
  );
}
