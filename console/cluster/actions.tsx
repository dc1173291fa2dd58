import { Button, NativeSelect, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import type { ReactNode } from 'react';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import type { Execution } from '../../shared/contract/execution.ts';
import { client, resultOf } from '../api/client.ts';
import { Cancel } from '../execution/cancel.tsx';
import { Action } from '../ui/action.tsx';
import { clusterLink, executionLink, go } from '../ui/links.ts';

const LIFETIMES = [
  { value: '3600', label: '1 hour' },
  { value: '86400', label: '24 hours' },
  { value: '604800', label: '7 days' },
];

const follow = (execution: Execution): void => go(executionLink(execution));

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  // The browser reads it after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function Kubeconfig({ name }: { name: string }): ReactNode {
  const [seconds, setSeconds] = useInputState('86400');
  const run = async (): Promise<void> => {
    const { kubeconfig, executionId } = await client.kubeconfig(name, {
      ttlSeconds: Number(seconds),
      mayShorten: true,
    });
    if (executionId) await resultOf({ cluster: name, id: executionId });
    download(`${name}.kubeconfig.yaml`, kubeconfig);
  };
  return (
    <Action label="Kubeconfig" title={`Download a kubeconfig for ${name}`} verb="Download" run={run}>
      <div>
        It gives all the access that you may have, which without grants is an administrator's. A grant may
        shorten its life. It is noted in the cluster's activity.
      </div>
      <NativeSelect label="Valid for" data={LIFETIMES} value={seconds} onChange={setSeconds} />
    </Action>
  );
}

function SaveSnapshot({ name }: { name: string }): ReactNode {
  const [snapshot, setSnapshot] = useInputState('');
  const run = (): Promise<void> => client.snapshots.save(name, snapshot.trim() || undefined).then(follow);
  return (
    <Action label="Save snapshot" title={`Save a snapshot of ${name}`} verb="Save" run={run}>
      <TextInput
        label="Name"
        description="Leave it empty for a name from the time."
        value={snapshot}
        onChange={setSnapshot}
      />
    </Action>
  );
}

export function Actions({ cluster }: { cluster: ClusterStatus }): ReactNode {
  const { name, activeExecution, linked, appliedGeneration } = cluster;
  return (
    <>
      {activeExecution && <Cancel cluster={name} id={activeExecution} />}
      <Kubeconfig name={name} />
      {!linked && <SaveSnapshot name={name} />}
      <Action
        label="Check"
        title={`Check ${name} now?`}
        verb="Check now"
        disabled={cluster.generation === 0}
        run={() => client.check(name).then(follow)}
      >
        <div>Its health is tried by use. Nothing is repaired.</div>
      </Action>
      <Action
        label="Reconcile"
        title={`Reconcile ${name} now?`}
        verb="Reconcile now"
        disabled={appliedGeneration === 0}
        run={() => client.reconcile(name).then(follow)}
      >
        <div>
          Whatever has drifted from generation {appliedGeneration} is put back, which may restart components.
        </div>
      </Action>
      <Button onClick={() => go(clusterLink(name, 'edit'))}>Edit spec</Button>
    </>
  );
}
