import { type Case, fails, graph, pass, succeeds, task, wait } from './case.ts';
import { throwing } from './handlers.ts';

function tries(count: number, ...errors: string[]): unknown[] {
  return Array.from({ length: count }, (_, attempt) => ({ errors, try: attempt }));
}

export const FAILURE_CASES: Case[] = [
  {
    name: 'handler-throws',
    features: ['Task'],
    definition: graph({ Call: task('script', { Parameters: throwing('Broken') }) }),
    expected: fails('Broken', {
      cause: '{"errorType":"Broken","errorMessage":"on purpose","trace":[]}',
      events: [
        'ExecutionStarted',
        'TaskStateEntered',
        'LambdaFunctionScheduled',
        'LambdaFunctionStarted',
        'LambdaFunctionFailed',
        'ExecutionFailed',
      ],
    }),
  },
  {
    name: 'retry-until-success',
    features: [
      'Task.Retry',
      'Retry.ErrorEquals',
      'Retry.IntervalSeconds',
      'Retry.BackoffRate',
      'Retry.MaxDelaySeconds',
      'Retry.JitterStrategy',
      '$$.State.RetryCount',
    ],
    definition: graph({
      Call: task('script', {
        Parameters: throwing('Busy', 'Busy'),
        Retry: [
          {
            ErrorEquals: ['Busy'],
            IntervalSeconds: 1,
            BackoffRate: 5,
            MaxDelaySeconds: 1,
            JitterStrategy: 'FULL',
          },
        ],
      }),
    }),
    expected: succeeds({ succeededOn: 2 }, { calls: tries(3, 'Busy', 'Busy') }),
  },
  {
    name: 'retriers-count-apart',
    features: ['Retry.MaxAttempts'],
    definition: graph({
      Call: task('script', {
        Parameters: throwing('A', 'B', 'A'),
        Retry: [
          { ErrorEquals: ['A'], MaxAttempts: 1 },
          { ErrorEquals: ['States.ALL'], MaxAttempts: 1 },
        ],
      }),
    }),
    expected: fails('A', { calls: tries(3, 'A', 'B', 'A') }),
  },
  {
    name: 'zero-attempts-then-catch',
    features: [
      'Retry.MaxAttempts',
      'Task.Catch',
      'Catch.ErrorEquals',
      'Catch.ResultPath',
      'States.ALL',
      'States.TaskFailed',
    ],
    definition: graph({
      Call: task('script', {
        Parameters: throwing('Broken'),
        Retry: [{ ErrorEquals: ['Broken'], MaxAttempts: 0 }, { ErrorEquals: ['States.ALL'] }],
        Catch: [
          { ErrorEquals: ['Other'], Next: 'Wrong' },
          { ErrorEquals: ['States.TaskFailed'], ResultPath: '$.failure', Next: 'Read' },
        ],
      }),
      Wrong: { Type: 'Fail' },
      Read: pass({
        Parameters: {
          'kept.$': '$.kept',
          'error.$': '$.failure.Error',
          'cause.$': 'States.StringToJson($.failure.Cause)',
        },
      }),
    }),
    input: { kept: 1 },
    expected: succeeds(
      { kept: 1, error: 'Broken', cause: { errorType: 'Broken', errorMessage: 'on purpose', trace: [] } },
      { calls: tries(1, 'Broken') },
    ),
  },
  {
    name: 'catch-keeps-the-raw-input',
    features: ['Catch.ResultPath'],
    definition: graph({
      Call: task('script', {
        InputPath: '$.inner',
        Catch: [{ ErrorEquals: ['States.ALL'], ResultPath: null, Next: 'Done' }],
      }),
      Done: pass(),
    }),
    input: { inner: { errors: ['Broken'] } },
    expected: succeeds({ inner: { errors: ['Broken'] } }),
  },
  {
    name: 'runtime-errors-are-not-caught',
    features: ['States.Runtime'],
    definition: graph({
      Call: task('echo', {
        Parameters: { 'a.$': '$.absent' },
        Catch: [{ ErrorEquals: ['States.ALL'], Next: 'Caught' }],
      }),
      Caught: pass({ Result: { caught: true } }),
    }),
    expected: fails('States.Runtime', { calls: [] }),
    moto: {
      gives: succeeds({ caught: true }, { calls: [] }),
      ruling: "AWS's guide says that States.ALL cannot catch States.Runtime",
    },
  },
  {
    name: 'task-timeout',
    features: ['Task.TimeoutSeconds', 'States.Timeout'],
    definition: graph({
      Call: task('hang', {
        TimeoutSeconds: 1,
        Catch: [
          { ErrorEquals: ['States.TaskFailed'], Next: 'Wrong' },
          { ErrorEquals: ['States.Timeout'], Next: 'Read' },
        ],
      }),
      Wrong: { Type: 'Fail', Error: 'CaughtAsTaskFailed' },
      Read: pass({ Parameters: { 'error.$': '$.Error' } }),
    }),
    expected: succeeds({ error: 'States.Timeout' }),
  },
  {
    name: 'execution-timeout',
    features: ['TimeoutSeconds'],
    definition: graph({ Sleep: wait({ Seconds: 600 }) }, { TimeoutSeconds: 1 }),
    expected: { status: 'TIMED_OUT' },
  },
  {
    name: 'fail',
    features: ['Fail', 'Fail.Error', 'Fail.Cause'],
    definition: graph({ Stop: { Type: 'Fail', Error: 'Refused', Cause: 'no hosts' } }),
    expected: fails('Refused', {
      cause: 'no hosts',
      events: ['ExecutionStarted', 'FailStateEntered', 'ExecutionFailed'],
    }),
  },
  {
    name: 'fail-from-paths',
    features: ['Fail.ErrorPath', 'Fail.CausePath'],
    definition: graph({
      Stop: { Type: 'Fail', ErrorPath: '$.error', CausePath: "States.Format('host {}', $.host)" },
    }),
    input: { error: 'Unreachable', host: 'c1' },
    expected: fails('Unreachable', { cause: 'host c1' }),
  },
];
