import { Cause, HowFar } from './outcome.tsx';
import './execution.css';
import { Box, Button, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo, useState } from 'react';
import { client } from '../api/client.ts';
import { SnapshotRows } from '../cluster/snapshots.tsx';
import { PlanView } from '../spec/plan-view.tsx';
import { Empty, Loaded, Notice } from '../ui/feedback.tsx';
import { duration } from '../ui/format.ts';
import { Facts, Page, Panel } from '../ui/page.tsx';
import { Status } from '../ui/status.tsx';
import { Cancel } from './cancel.tsx';
import { GraphView } from './graph-view.tsx';
import { mostTelling, runsOf } from './runs.ts';
import { asReported, runBehind, type Span, spansIn } from './spans.ts';
import { EXECUTION_STANDINGS, elapsed, titleOf } from './standing.ts';
import { StepDetail } from './step-detail.tsx';
import { Timeline } from './timeline.tsx';
import { type Followed, useExecution } from './use-execution.ts';

function ExecutionView({ followed }: { followed: Followed }): ReactNode {
  const { execution, events, tracks, now } = followed;
  const { cluster, id, startedAt, finishedAt, failure, plan, snapshots } = execution;
  const definition = useQuery({
    queryKey: ['definition', cluster, id],
    queryFn: () => client.history.definition(cluster, id),
    enabled: events !== undefined,
    staleTime: Number.POSITIVE_INFINITY,
  });
  const recorded = useMemo(() => runsOf(events ?? []), [events]);
  const runs = useMemo(() => asReported(recorded, tracks), [recorded, tracks]);
  // Until the user chooses a step, the selection follows the execution.
  const [choice, setChoice] = useState<{ step: string; runId?: number }>();
  const telling = mostTelling(recorded);
  const step = choice?.step ?? telling?.name;
  const chooseBar = (span: Span, host?: string): void => {
    const run = runBehind(span, host, runs);
    setChoice({ step: run?.name ?? span.step, runId: run?.id });
  };
  const follow = choice && execution.status === 'RUNNING' && (
    <Button size="compact-xs" variant="subtle" onClick={() => setChoice(undefined)}>
      Follow the execution
    </Button>
  );

  return (
    <>
      {failure && <Cause execution={execution} failure={failure} />}
      {spansIn(tracks).some(({ status }) => status === 'lingering') && (
        <Notice tone="busy" title="A step has not ended yet">
          No further step starts, but this one may still change its hosts. The page follows it.
        </Notice>
      )}
      <Facts
        facts={{
          Started: new Date(startedAt).toLocaleString(),
          Duration: duration(elapsed([{ startedAt, endedAt: finishedAt }], now)),
          'Requested by': execution.requestedBy,
          Generation: execution.generation,
          'Failed at': failure?.step,
          Execution: id,
        }}
      />
      <div className="execution">
        <Panel
          title="State machine"
          aside={follow || <span className="dimmed">Stacked steps run for each host</span>}
        >
          {events ? (
            <Loaded query={definition}>
              {(machine) => (
                <GraphView
                  definition={machine}
                  runs={runs}
                  now={now}
                  selected={step}
                  onSelect={(name) => setChoice({ step: name })}
                />
              )}
            </Loaded>
          ) : (
            <Empty>The engine has no history of this execution. Step Functions keeps one for 90 days.</Empty>
          )}
        </Panel>
        <Stack>
          <Timeline {...followed} selected={step} onSelect={chooseBar} />
          {failure && execution.operation !== 'plan' && <HowFar {...followed} />}
          {step && events && (
            <StepDetail
              key={`${step} ${choice?.runId}`}
              step={step}
              runId={choice?.runId}
              runs={runs.filter(({ name }) => name === step)}
              followed={followed}
            />
          )}
          {plan && (
            <Panel title="Planned changes">
              <Box p="md">
                <PlanView plan={plan} />
              </Box>
            </Panel>
          )}
          {snapshots && (
            <Panel title="Snapshots">
              <SnapshotRows snapshots={snapshots} />
            </Panel>
          )}
        </Stack>
      </div>
    </>
  );
}

export function ExecutionPage({ cluster, id }: { cluster: string; id: string }): ReactNode {
  const followed = useExecution(cluster, id);
  const execution = followed.data?.execution;
  return (
    <Page
      title={execution ? titleOf(execution) : 'Execution'}
      trail={[cluster]}
      badge={
        execution && (
          <span role="status" aria-label="Execution status">
            <Status pill {...EXECUTION_STANDINGS[execution.status]} />
          </span>
        )
      }
      actions={
        <>
          {execution?.consoleUrl?.startsWith('https://') && (
            <Button
              component="a"
              variant="default"
              href={execution.consoleUrl}
              target="_blank"
              rel="noreferrer"
            >
              Open in the AWS console
            </Button>
          )}
          {execution?.status === 'RUNNING' && <Cancel cluster={cluster} id={id} />}
        </>
      }
    >
      <Loaded query={followed}>{(data) => <ExecutionView followed={data} />}</Loaded>
    </Page>
  );
}
