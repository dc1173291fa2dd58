import { Button, Group, NativeSelect, Stack, Tabs } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { Empty, Notice } from '../ui/feedback.tsx';
import { duration } from '../ui/format.ts';
import { LongError } from '../ui/long-error.tsx';
import { Facts, Panel } from '../ui/page.tsx';
import { Mark, Status } from '../ui/status.tsx';
import { Output, Rows } from '../ui/values.tsx';
import { Diagnosis } from './diagnosis.tsx';
import { type Attempt, messageOf, parseJson, type StateRun } from './runs.ts';
import { failedHosts } from './spans.ts';
import { elapsed, NOT_RUN, RUN_STANDINGS, worstOf } from './standing.ts';
import type { Followed } from './use-execution.ts';

const MOST_BUTTONS = 8;
/** Each is an execution and an SSH session. */
const MOST_DIAGNOSES = 3;

function Json({ text }: { text?: string }): ReactNode {
  if (text === undefined) return <Empty>There is none.</Empty>;
  return <Output text={JSON.stringify(parseJson(text), null, 2) ?? text} />;
}

function Attempts({ attempts }: { attempts: Attempt[] }): ReactNode {
  return (
    <Rows
      items={attempts}
      keyOf={({ id }) => String(id)}
      columns={{
        '#': (attempt) => attempts.indexOf(attempt) + 1,
        started: ({ startedAt }) => (
          <span className="status">{new Date(startedAt).toLocaleTimeString()}</span>
        ),
        result: (attempt) => (
          <>
            {attempt.error ?? (attempt.output === undefined ? 'No answer' : 'Succeeded')}
            <div className="prose dimmed">{messageOf(attempt).split('\n')[0]}</div>
          </>
        ),
      }}
    />
  );
}

function RunDetail({ run, followed }: { run: StateRun; followed: Followed }): ReactNode {
  const { execution, progress, now } = followed;
  const last = run.attempts.at(-1);
  const fault = run.status === 'succeeded' ? undefined : run.attempts.findLast(({ error }) => error);
  const hasFailed = run.status === 'failed';
  const error = fault ? messageOf(fault) : '';
  const hosts = hasFailed && fault ? failedHosts(run, error, progress).slice(0, MOST_DIAGNOSES) : [];
  const [tab, setTab] = useState<string | null>(null);
  const usual = hosts.length > 0 ? 'journals' : last?.output ? 'output' : fault ? 'attempts' : 'input';
  return (
    <>
      <Facts
        facts={{
          Host: run.label,
          Started: new Date(run.startedAt).toLocaleTimeString(),
          Duration: duration(elapsed([run], now)),
          Retries: Math.max(0, run.attempts.length - 1),
        }}
      />
      {run.report && <Notice tone={RUN_STANDINGS[run.status].tone}>{run.report}</Notice>}
      {fault && (
        <Notice
          tone={hasFailed ? 'bad' : 'warn'}
          title={hasFailed ? undefined : 'It was tried again after this'}
        >
          <LongError text={error} />
        </Notice>
      )}
      <Tabs value={tab ?? usual} onChange={setTab} keepMounted={false}>
        <Tabs.List mb="sm">
          {hosts.length > 0 && <Tabs.Tab value="journals">Journals</Tabs.Tab>}
          <Tabs.Tab value="input">Input</Tabs.Tab>
          <Tabs.Tab value="output">Output</Tabs.Tab>
          <Tabs.Tab value="attempts">Attempts ({run.attempts.length})</Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="journals">
          <Stack>
            {hosts.map((host) => (
              <Diagnosis
                key={host}
                cluster={execution.cluster}
                executionId={execution.id}
                host={host}
                error={error}
              />
            ))}
          </Stack>
        </Tabs.Panel>
        <Tabs.Panel value="input">
          <Json text={last?.input} />
        </Tabs.Panel>
        <Tabs.Panel value="output">
          <Json text={last?.output} />
        </Tabs.Panel>
        <Tabs.Panel value="attempts">
          <Attempts attempts={run.attempts} />
        </Tabs.Panel>
      </Tabs>
    </>
  );
}

function RunChoice({
  runs,
  chosen,
  onChoose,
}: {
  runs: StateRun[];
  chosen: StateRun;
  onChoose(id: number): void;
}): ReactNode {
  const nameOf = (run: StateRun): string => run.label ?? `Run ${runs.indexOf(run) + 1}`;
  if (runs.length > MOST_BUTTONS) {
    return (
      <NativeSelect
        aria-label="Run"
        value={chosen.id}
        onChange={(event) => onChoose(Number(event.currentTarget.value))}
        data={runs.map((run) => ({
          value: `${run.id}`,
          label: `${nameOf(run)}: ${RUN_STANDINGS[run.status].text}`,
        }))}
      />
    );
  }
  return (
    <Group gap={6} role="group" aria-label="Runs">
      {runs.map((run) => (
        <Button
          key={run.id}
          size="xs"
          variant={run === chosen ? 'light' : 'default'}
          aria-pressed={run === chosen}
          leftSection={<Mark tone={RUN_STANDINGS[run.status].tone} />}
          onClick={() => onChoose(run.id)}
        >
          {nameOf(run)}
        </Button>
      ))}
    </Group>
  );
}

interface Props {
  step: string;
  /** The run to show first. */
  runId?: number;
  runs: StateRun[];
  followed: Followed;
}

export function StepDetail({ step, runId, runs, followed }: Props): ReactNode {
  const [chosenId, choose] = useState(runId);
  const run = runs.find(({ id }) => id === chosenId) ?? worstOf(runs);
  return (
    <Panel title={step} aside={<Status {...(run ? RUN_STANDINGS[run.status] : NOT_RUN)} />}>
      {run ? (
        <Stack p="md" gap="sm">
          {runs.length > 1 && <RunChoice runs={runs} chosen={run} onChoose={choose} />}
          <RunDetail key={run.id} run={run} followed={followed} />
        </Stack>
      ) : (
        <Empty>This step has not run: it had nothing to do, or the execution has not come to it.</Empty>
      )}
    </Panel>
  );
}
