import { type Case, fails, graph, pass, succeeds, task } from './case.ts';

const input = { host: { name: 'c1', 'ssh port': 22, roles: ['etcd', 'worker'] }, count: 2 };

export const DATA_CASES: Case[] = [
  {
    name: 'task-pipeline',
    features: [
      'Task',
      'Task.Resource',
      'Task.InputPath',
      'Task.Parameters',
      'Task.ResultSelector',
      'Task.ResultPath',
      'Task.OutputPath',
    ],
    definition: graph({
      Call: task('echo', {
        InputPath: '$.host',
        Parameters: { 'role.$': '$.roles[1]', fixed: { text: '$.name', 'name.$': '$.name' } },
        ResultSelector: { 'seen.$': '$.role' },
        ResultPath: '$.host.facts.last',
        OutputPath: '$.host',
      }),
    }),
    input,
    expected: succeeds(
      { ...input.host, facts: { last: { seen: 'worker' } } },
      {
        calls: [{ role: 'worker', fixed: { text: '$.name', name: 'c1' } }],
        events: [
          'ExecutionStarted',
          'TaskStateEntered',
          'LambdaFunctionScheduled',
          'LambdaFunctionStarted',
          'LambdaFunctionSucceeded',
          'TaskStateExited',
          'ExecutionSucceeded',
        ],
      },
    ),
  },
  {
    name: 'null-input-and-result-paths',
    features: ['Task.InputPath', 'Task.ResultPath'],
    definition: graph({ Call: task('echo', { InputPath: null, ResultPath: null }) }),
    input,
    expected: succeeds(input, { calls: [{}] }),
  },
  {
    name: 'null-output-path',
    features: ['Pass.OutputPath'],
    definition: graph({ Drop: pass({ OutputPath: null }) }),
    input,
    expected: succeeds({}),
  },
  {
    name: 'pass-and-succeed',
    features: [
      'Pass',
      'Pass.Result',
      'Pass.ResultPath',
      'Pass.InputPath',
      'Pass.Parameters',
      'Succeed',
      'Succeed.InputPath',
      'Succeed.OutputPath',
    ],
    definition: graph({
      Set: pass({ Result: { ready: false }, ResultPath: '$.host.state', Next: 'Shape' }),
      Shape: pass({
        InputPath: '$.host',
        Parameters: { a: { b: { 'port.$': "$['ssh port']", list: [{ 'state.$': '$.state' }, 1] } } },
        Next: 'Done',
      }),
      Done: { Type: 'Succeed', InputPath: '$.a', OutputPath: '$.b' },
    }),
    input,
    expected: succeeds({ port: 22, list: [{ state: { ready: false } }, 1] }),
  },
  {
    name: 'context-object',
    features: [
      '$$.Execution.Name',
      '$$.Execution.Input',
      '$$.Execution.Id',
      '$$.Execution.StartTime',
      '$$.State.Name',
      '$$.State.EnteredTime',
      '$$.StateMachine.Name',
      '$$.StateMachine.Id',
    ],
    definition: graph({
      Forget: pass({ Result: {}, Next: 'Check' }),
      Check: {
        Type: 'Choice',
        Choices: [
          {
            And: [
              { Variable: '$$.Execution.Id', StringMatches: 'arn:aws:states:*:execution:context-object:run' },
              {
                Variable: '$$.StateMachine.Id',
                StringMatches: 'arn:aws:states:*:stateMachine:context-object',
              },
              { Variable: '$$.Execution.StartTime', IsPresent: true },
              { Variable: '$$.State.EnteredTime', StringMatches: '2*-*T*:*' },
            ],
            Next: 'Read',
          },
        ],
      },
      Read: pass({
        Parameters: {
          'execution.$': '$$.Execution.Name',
          'count.$': '$$.Execution.Input.count',
          'state.$': '$$.State.Name',
          'machine.$': '$$.StateMachine.Name',
        },
      }),
    }),
    input,
    expected: succeeds({ execution: 'run', count: 2, state: 'Read', machine: 'context-object' }),
  },
  {
    name: 'intrinsics',
    features: [
      'States.Format',
      'States.StringToJson',
      'States.JsonToString',
      'States.Array',
      'States.ArrayLength',
      'States.MathAdd',
    ],
    definition: graph({
      Compute: pass({
        Parameters: {
          'text.$': "States.Format('{} (of {}), ready', $.host.name, $.count)",
          'json.$': 'States.JsonToString($.host)',
          'back.$': 'States.StringToJson(States.JsonToString($.host.roles))',
          'array.$': "States.Array('a', 15, true, $.host.roles)",
          'last.$': 'States.MathAdd(States.ArrayLength($.host.roles), -1)',
        },
      }),
    }),
    input,
    expected: succeeds({
      text: 'c1 (of 2), ready',
      json: JSON.stringify(input.host),
      back: ['etcd', 'worker'],
      array: ['a', 15, true, ['etcd', 'worker']],
      last: 1,
    }),
  },
  {
    name: 'format-escapes',
    features: ['States.Format'],
    definition: graph({
      Compute: pass({ Parameters: { 'text.$': "States.Format('it\\'s \\{{}\\}', $.count)" } }),
    }),
    input,
    expected: succeeds({ text: "it's {2}" }),
    moto: {
      gives: succeeds({ text: 'it\\\\' }),
      ruling: 'the specification has a backslash escape a quote or a brace in an intrinsic string',
    },
  },
  {
    name: 'intrinsic-on-wrong-type',
    features: ['States.Runtime'],
    definition: graph({ Compute: pass({ Parameters: { 'length.$': 'States.ArrayLength($.count)' } }) }),
    input,
    expected: fails('States.Runtime'),
  },
  {
    name: 'missing-input-path',
    features: ['States.Runtime'],
    definition: graph({ Read: pass({ InputPath: '$.absent' }) }),
    expected: fails('States.Runtime'),
  },
  {
    name: 'result-path-through-a-number',
    features: ['States.ResultPathMatchFailure'],
    definition: graph({ Set: pass({ Result: 1, ResultPath: '$.count.more' }) }),
    input,
    expected: fails('States.ResultPathMatchFailure'),
    moto: {
      gives: fails('States.Runtime'),
      ruling: 'the specification names States.ResultPathMatchFailure for a ResultPath that cannot be applied',
    },
  },
  {
    name: 'result-at-the-size-limit',
    features: ['States.DataLimitExceeded'],
    definition: graph({ Call: task('inflate', { ResultPath: null }) }),
    input: { bytes: 262_000 },
    expected: succeeds({ bytes: 262_000 }),
  },
  {
    name: 'result-over-the-size-limit',
    features: ['States.DataLimitExceeded'],
    definition: graph({
      Call: task('inflate', { ResultPath: null, Catch: [{ ErrorEquals: ['States.ALL'], Next: 'Caught' }] }),
      Caught: pass({ Result: { caught: true } }),
    }),
    input: { bytes: 262_144 },
    expected: fails('States.DataLimitExceeded'),
    moto: {
      gives: succeeds({ caught: true }),
      ruling: "AWS's guide says that States.ALL cannot catch States.DataLimitExceeded",
    },
  },
  {
    name: 'output-over-the-size-limit',
    features: ['States.DataLimitExceeded'],
    definition: graph({
      Call: task('inflate', { Next: 'Double' }),
      Double: pass({ Parameters: { 'a.$': '$', 'b.$': '$' } }),
    }),
    input: { bytes: 140_000 },
    expected: fails('States.DataLimitExceeded'),
  },
];
