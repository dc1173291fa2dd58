import {
  DeleteStateMachineCommand,
  DescribeExecutionCommand,
  DescribeStateMachineCommand,
  ExecutionAlreadyExists,
  GetExecutionHistoryCommand,
  ListExecutionsCommand,
  paginateGetExecutionHistory,
  paginateListExecutions,
  type SFNClient,
  StartExecutionCommand,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { type Engine, stateMachineArn } from '../../../../infra/embedded/interpreter/engine.ts';
import { FUNCTION_ARN, graph, task, wait } from './cases/case.ts';
import { handle } from './cases/handlers.ts';
import { finished, historyOf, idle, Sandbox, until } from './harness.ts';

const machines = {
  echo: graph({ Call: task('echo', { TimeoutSeconds: 900 }) }),
  sleep: graph({ Sleep: wait({ Seconds: 3600 }) }),
};
const ECHO = stateMachineArn('echo');

const sandbox = new Sandbox();
let engine: Engine;
let client: SFNClient;

beforeEach(async () => {
  engine = await sandbox.open({ machines, invoke: handle });
  client = await sandbox.connect(engine);
});
afterEach(() => sandbox.clean());

const start = (machine: string, name?: string, input?: string) =>
  client.send(new StartExecutionCommand({ stateMachineArn: stateMachineArn(machine), name, input }));

describe('StartExecution', () => {
  it('runs a machine and describes the result', async () => {
    const { executionArn, startDate } = await start('echo', 'first', '{ "a": 1 }');

    expect(await finished(client, executionArn)).toMatchObject({
      executionArn: 'arn:aws:states:local:000000000000:execution:echo:first',
      stateMachineArn: 'arn:aws:states:local:000000000000:stateMachine:echo',
      name: 'first',
      status: 'SUCCEEDED',
      input: '{ "a": 1 }',
      output: '{"a":1}',
      startDate,
      stopDate: expect.any(Date),
    });
  });

  it('supplies a name and an empty input', async () => {
    const { executionArn } = await start('echo');
    expect(await finished(client, executionArn)).toMatchObject({
      name: expect.stringMatching(/^[\da-f-]{36}$/),
      input: '{}',
    });
  });

  it('is idempotent only for the same input while the execution runs', async () => {
    const [first, second] = await Promise.all([start('sleep', 'once'), start('sleep', 'once')]);
    expect(second).toMatchObject({ executionArn: first.executionArn, startDate: first.startDate });
    await expect(start('sleep', 'once', '[]')).rejects.toBeInstanceOf(ExecutionAlreadyExists);

    await client.send(new StopExecutionCommand(first));
    await idle(engine);

    await expect(start('sleep', 'once')).rejects.toBeInstanceOf(ExecutionAlreadyExists);
  });

  it.each(['..', '船'.repeat(80)])('accepts the name %s, which a file could not have', async (name) => {
    await start('echo', name);
    await idle(engine);
    const { executions } = await client.send(new ListExecutionsCommand({ stateMachineArn: ECHO }));
    expect(executions).toMatchObject([{ name, status: 'SUCCEEDED' }]);
  });
});

describe('StopExecution', () => {
  it('aborts with the given reason, once', async () => {
    const { executionArn } = await start('sleep');

    const { stopDate } = await client.send(
      new StopExecutionCommand({ executionArn, error: 'Cancelled', cause: 'by hand' }),
    );
    await client.send(new StopExecutionCommand({ executionArn, error: 'Again' }));

    expect(await finished(client, executionArn)).toMatchObject({
      status: 'ABORTED',
      error: 'Cancelled',
      cause: 'by hand',
      stopDate,
    });
    expect((await historyOf(client, executionArn)).slice(2)).toMatchObject([
      { type: 'ExecutionAborted', executionAbortedEventDetails: { error: 'Cancelled', cause: 'by hand' } },
    ]);
  });
});

describe('ListExecutions', () => {
  it("pages through one machine's executions, newest first, and filters by status", async () => {
    await start('echo', 'other');
    for (const name of ['a', 'b', 'c', 'd', 'e']) {
      const { executionArn, startDate } = await start('sleep', name);
      if (name === 'b' || name === 'e') await client.send(new StopExecutionCommand({ executionArn }));
      await until(() => Date.now() > Number(startDate));
    }
    const pagesOf = async (statusFilter?: 'RUNNING' | 'ABORTED'): Promise<unknown[]> => {
      const pages = [];
      const query = { stateMachineArn: stateMachineArn('sleep'), statusFilter };
      for await (const page of paginateListExecutions({ client, pageSize: 2 }, query)) {
        pages.push(page.executions?.map(({ name }) => name).join(''));
      }
      return pages;
    };

    expect(await pagesOf()).toEqual(['ed', 'cb', 'a']);
    expect(await pagesOf('RUNNING')).toEqual(['dc', 'a']);
    expect(await pagesOf('ABORTED')).toEqual(['eb']);
  });
});

describe('GetExecutionHistory', () => {
  let executionArn: string | undefined;
  beforeEach(async () => {
    ({ executionArn } = await start('echo', 'run', '[1]'));
    await idle(engine);
  });

  it("gives AWS's events", async () => {
    const input = { input: '[1]', inputDetails: { truncated: false } };
    const output = { output: '[1]', outputDetails: { truncated: false } };
    const scheduled = { ...input, resource: `${FUNCTION_ARN}:echo`, timeoutInSeconds: 900 };
    const expected = [
      [0, 'ExecutionStarted', { executionStartedEventDetails: { ...input, roleArn: expect.any(String) } }],
      [0, 'TaskStateEntered', { stateEnteredEventDetails: { name: 'Call', ...input } }],
      [2, 'LambdaFunctionScheduled', { lambdaFunctionScheduledEventDetails: scheduled }],
      [3, 'LambdaFunctionStarted', {}],
      [4, 'LambdaFunctionSucceeded', { lambdaFunctionSucceededEventDetails: output }],
      [5, 'TaskStateExited', { stateExitedEventDetails: { name: 'Call', ...output } }],
      [6, 'ExecutionSucceeded', { executionSucceededEventDetails: output }],
    ] as const;

    expect(await historyOf(client, executionArn)).toEqual(
      expected.map(([previousEventId, type, details], index) => ({
        id: index + 1,
        previousEventId,
        type,
        timestamp: expect.any(Date),
        ...details,
      })),
    );
  });

  it.each([
    [false, ['123', '456', '7']],
    [true, ['765', '432', '1']],
  ])('pages with reverseOrder %s', async (reverseOrder, expected) => {
    const pages = [];
    for await (const page of paginateGetExecutionHistory(
      { client, pageSize: 3 },
      { executionArn, reverseOrder },
    )) {
      pages.push(page.events?.map(({ id }) => id).join(''));
    }
    expect(pages).toEqual(expected);
  });

  it('leaves out the data on request', async () => {
    const { events } = await client.send(
      new GetExecutionHistoryCommand({ executionArn, includeExecutionData: false }),
    );
    expect(events?.[1]?.stateEnteredEventDetails).toEqual({ name: 'Call' });
  });

  it('refuses the token of another query', async () => {
    const { nextToken } = await client.send(new GetExecutionHistoryCommand({ executionArn, maxResults: 1 }));
    const reversed = client.send(
      new GetExecutionHistoryCommand({ executionArn, nextToken, reverseOrder: true }),
    );
    await expect(reversed).rejects.toMatchObject({ name: 'InvalidToken' });
  });
});

describe('DescribeStateMachine', () => {
  it('returns the definition as it was given', async () => {
    expect(await client.send(new DescribeStateMachineCommand({ stateMachineArn: ECHO }))).toMatchObject({
      name: 'echo',
      type: 'STANDARD',
      definition: JSON.stringify(machines.echo),
    });
  });
});

describe('a refused request', () => {
  const describeExecution = (executionArn: string) =>
    client.send(new DescribeExecutionCommand({ executionArn }));

  it.each<[string, string, () => Promise<unknown>]>([
    ['an unknown machine', 'StateMachineDoesNotExist', () => start('absent')],
    ['a slash in a name', 'InvalidName', () => start('echo', '../a')],
    ['a space in a name', 'InvalidName', () => start('echo', 'a b')],
    ['a long name', 'ValidationException', () => start('echo', 'a'.repeat(81))],
    ['input that is not JSON', 'InvalidExecutionInput', () => start('echo', 'a', '{')],
    [
      'input over 256 KiB in bytes',
      'ValidationException',
      () => start('echo', 'a', `"${'é'.repeat(131_072)}"`),
    ],
    ['a huge request', 'ValidationException', () => start('echo', 'a', ' '.repeat(3_000_000))],
    ['an ARN of another type', 'InvalidArn', () => describeExecution(ECHO)],
    [
      'an unknown execution',
      'ExecutionDoesNotExist',
      () => describeExecution(`${ECHO.replace('stateMachine', 'execution')}:a`),
    ],
    [
      'another operation',
      'UnknownOperationException',
      () => client.send(new DeleteStateMachineCommand({ stateMachineArn: ECHO })),
    ],
  ])('for %s is %s', async (_what, name, request) => {
    await expect(request()).rejects.toMatchObject({ name, $metadata: { httpStatusCode: 400 } });
  });
});
