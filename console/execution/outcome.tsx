// What an execution that did not succeed leads with: why, what to do, and how far it came.

import { Button, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Execution, Failure as Fault } from '../../shared/contract/execution.ts';
import { grouped } from '../../shared/contract/grouped.ts';
import type { Phase } from '../../shared/contract/plan.ts';
import { client } from '../api/client.ts';
import { Action } from '../ui/action.tsx';
import { Notice } from '../ui/feedback.tsx';
import { clusterLink, executionLink, go } from '../ui/links.ts';
import { Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Output, Rows } from '../ui/values.tsx';
import { spansIn } from './spans.ts';
import { EXECUTION_STANDINGS, RUN_STANDINGS, titleOf } from './standing.ts';
import type { Followed } from './use-execution.ts';

const STEPS: Record<Phase, string> = {
  prepare: 'Prepare host',
  etcd: 'Provision etcd',
  controlplane: 'Provision control plane',
  node: 'Provision worker',
  'kube-vip': 'Apply kube-vip',
};
const MOST_ROWS = 200;

/** For those whose whole request the execution still holds. */
function repeatOf({
  cluster,
  operation,
  repair,
  snapshot,
}: Execution): (() => Promise<Execution>) | undefined {
  if (operation === 'converge' && repair) return () => client.reconcile(cluster);
  if (operation === 'check') return () => client.check(cluster);
  if (operation !== 'snapshot') return undefined;
  return () =>
    snapshot === undefined
      ? client.snapshots.list(cluster)
      : client.snapshots.save(cluster, snapshot || undefined);
}

export function Cause({ execution, failure }: { execution: Execution; failure: Fault }): ReactNode {
  const { cluster, operation, status } = execution;
  const [cause, ...rest] = failure.message.split('\n');
  const isLogged = (line: string): boolean => line.startsWith('    ');
  const repeat = repeatOf(execution);
  const editor = clusterLink(cluster, 'edit');
  return (
    <Notice tone={EXECUTION_STANDINGS[status].tone} title={cause}>
      {rest.some(isLogged) && (
        <Output
          text={rest
            .filter(isLogged)
            .map((line) => line.slice(4))
            .join('\n')}
        />
      )}
      {rest
        .filter((line) => !isLogged(line))
        .map((line) => line.trim())
        .join('\n')}
      <Group gap="xs" mt="xs">
        <Button size="xs" variant="default" component="a" href={editor}>
          Edit spec
        </Button>
        {repeat && (
          <Action
            size="xs"
            label="Run again"
            title={`${titleOf(execution)} again?`}
            verb="Run"
            run={async () => go(executionLink(await repeat()))}
          >
            <div>It starts a new execution on {cluster}, which goes on from what this one has left.</div>
          </Action>
        )}
        {!repeat && ['plan', 'converge'].includes(operation) && (
          <Button size="xs" variant="default" component="a" href={`${editor}?plan=now`}>
            Plan again
          </Button>
        )}
      </Group>
    </Notice>
  );
}

/** Each host's planned work, beside what its step reported. */
export function HowFar({ execution: { plan }, tracks }: Followed): ReactNode {
  const spans = new Map(spansIn(tracks).map((span) => [`${span.step} ${span.host}`, span]));
  const rows = (plan?.hosts ?? []).flatMap(({ name: host, changes }) =>
    [...grouped(changes, ({ phase }) => STEPS[phase])].map(([step, due]) => ({
      host,
      step,
      span: spans.get(`${step} ${host}`),
      planned: due.map(({ action, subject }) => `${action} ${subject}`).join(', '),
    })),
  );
  if (rows.length === 0) return null;
  const done = rows.filter(({ span }) => span?.status === 'succeeded').length;
  return (
    <Panel
      title="What was done"
      aside={
        <span className="dimmed">
          {done} of {rows.length}
        </span>
      }
    >
      <Rows
        items={rows.slice(0, MOST_ROWS)}
        keyOf={({ step, host }) => `${step} ${host}`}
        columns={{
          host: ({ host }) => host,
          step: ({ step }) => step,
          outcome: ({ span }) => (
            <Status {...(span ? RUN_STANDINGS[span.status] : { tone: 'idle', text: 'Not begun' })} />
          ),
          change: ({ span, planned }) => (
            <span className="prose">{span?.status === 'succeeded' ? span.message : planned}</span>
          ),
        }}
      />
    </Panel>
  );
}
