import { Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ClusterStatus, NodeStatus } from '../../shared/contract/cluster.ts';
import { counted } from '../../shared/contract/counted.ts';
import { Empty } from '../ui/feedback.tsx';
import { words } from '../ui/format.ts';
import { Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Rows } from '../ui/values.tsx';
import { NodeAction } from './node-action.tsx';

const TONES = { Ready: 'good', Pending: 'idle', NotReady: 'bad', Failed: 'bad' } as const;

/** A node stands once, under the weightiest of its roles. */
function groupOf({ roles }: NodeStatus): string {
  if (roles.includes('controlplane')) return 'Control planes';
  return roles.includes('etcd') ? 'etcd' : 'Workers';
}

function State({ state, message }: Pick<NodeStatus, 'state' | 'message'>): ReactNode {
  return (
    <>
      <Status tone={TONES[state]} text={words(state)} />
      {message && <div className="prose dimmed">{message}</div>}
    </>
  );
}

/** Of a linked cluster's nodes, only the agent knows. */
function ReportedNodes({ agent }: Pick<ClusterStatus, 'agent'>): ReactNode {
  const { items = [], total = 0 } = agent?.inventory?.nodes ?? {};
  return (
    <Panel
      title="Nodes"
      aside={
        total > 0 && (
          <span className="dimmed">
            {items.length} of {counted(total, 'node')}, from the agent
          </span>
        )
      }
    >
      {items.length === 0 ? (
        <Empty>No node is on record.</Empty>
      ) : (
        <Rows
          items={items}
          keyOf={({ name }) => name}
          columns={{
            name: ({ name }) => name,
            state: ({ ready, message }) => <State state={ready ? 'Ready' : 'NotReady'} message={message} />,
            kubelet: ({ kubeletVersion }) => kubeletVersion,
          }}
        />
      )}
    </Panel>
  );
}

export function Nodes({ cluster }: { cluster: ClusterStatus }): ReactNode {
  const { nodes, agent, repair } = cluster;
  if (nodes.length === 0) return <ReportedNodes agent={agent} />;
  return ['Control planes', 'etcd', 'Workers'].map((group) => {
    const members = nodes.filter((node) => groupOf(node) === group);
    if (members.length === 0) return null;
    const ready = members.filter(({ state }) => state === 'Ready').length;
    return (
      <Panel
        key={group}
        title={group}
        aside={
          <Group gap="sm">
            <span className="dimmed">
              {ready} of {members.length} ready
            </span>
            <NodeAction cluster={cluster} nodes={members} />
          </Group>
        }
      >
        <Rows
          widths={[]}
          items={members}
          keyOf={({ name }) => name}
          columns={{
            name: ({ name }) => (
              <>
                <strong className="prose">{name}</strong>{' '}
                {repair?.heldNodes.includes(name) && <span className="label">on hold</span>}
              </>
            ),
            state: (node) => <State {...node} />,
            address: ({ address }) => address,
            roles: ({ roles }) => roles.join(', '),
            kubelet: ({ kubeletVersion }) => kubeletVersion ?? '–',
            system: ({ os }) => os,
          }}
        />
      </Panel>
    );
  });
}
