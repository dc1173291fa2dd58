import { NativeSelect } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import type { ReactNode } from 'react';
import type { ClusterStatus, NodeStatus } from '../../shared/contract/cluster.ts';
import { interruptsApi, type Maintenance, maintenanceSchema } from '../../shared/contract/maintenance.ts';
import { client } from '../api/client.ts';
import { Action } from '../ui/action.tsx';
import { Notice } from '../ui/feedback.tsx';
import { executionLink, go } from '../ui/links.ts';

const ACTIONS: Record<Maintenance, [verb: string, effect: string]> = {
  drain: ['Drain', 'Its pods are evicted, and none is scheduled there until you uncordon it.'],
  uncordon: ['Uncordon', 'Pods may be scheduled there again.'],
  reboot: ['Reboot', 'It is drained, rebooted and put back into service.'],
  patch: [
    'Patch',
    "The distribution's packages are upgraded, and it is drained and rebooted if they need that.",
  ],
};

export function NodeAction({ cluster, nodes }: { cluster: ClusterStatus; nodes: NodeStatus[] }): ReactNode {
  const [node, setNode] = useInputState(nodes[0]?.name ?? '');
  const [chosen, setChosen] = useInputState('drain');
  const action = maintenanceSchema.parse(chosen);
  const [verb, effect] = ACTIONS[action];
  const run = async (): Promise<void> =>
    go(executionLink(await client.maintain(cluster.name, { action, nodes: [node] })));
  return (
    <Action
      size="xs"
      label="Maintain a node"
      title={`Maintain a node of ${cluster.name}`}
      verb={`${verb} ${node}`}
      run={run}
    >
      <NativeSelect label="Node" data={nodes.map(({ name }) => name)} value={node} onChange={setNode} />
      <NativeSelect
        label="Action"
        data={Object.entries(ACTIONS).map(([value, [label]]) => ({ value, label }))}
        value={action}
        onChange={setChosen}
      />
      <div>{effect} It keeps to the budgets, to etcd's quorum and to the spec's gates.</div>
      {['reboot', 'patch'].includes(action) && interruptsApi(cluster.nodes, (name) => name === node) && (
        <Notice tone="warn">
          The cluster has too few servers to spare this one, so its API is down while it reboots.
        </Notice>
      )}
    </Action>
  );
}
