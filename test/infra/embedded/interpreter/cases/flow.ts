import { type Case, fails, graph, map, parallel, pass, succeeds, task, wait } from './case.ts';

export const FLOW_CASES: Case[] = [
  {
    name: 'waits',
    features: [
      'Wait',
      'Wait.Seconds',
      'Wait.SecondsPath',
      'Wait.Timestamp',
      'Wait.TimestampPath',
      'Wait.InputPath',
      'Wait.OutputPath',
    ],
    definition: graph({
      A: wait({ Seconds: 1, Next: 'B' }),
      B: wait({ SecondsPath: '$.when.seconds', Next: 'C' }),
      C: wait({ Timestamp: '2020-01-01T00:00:00Z', Next: 'D' }),
      D: wait({ InputPath: '$.when', TimestampPath: '$.time', OutputPath: '$.rest' }),
    }),
    input: { when: { seconds: 0, time: '2020-01-01T00:00:00Z', rest: { a: 1 } } },
    expected: succeeds({ a: 1 }),
  },
  {
    name: 'loop',
    features: ['Choice', 'States.MathAdd'],
    definition: graph({
      Step: task('echo', { Parameters: { 'wave.$': 'States.MathAdd($.wave, 1)' }, Next: 'More' }),
      More: {
        Type: 'Choice',
        Choices: [{ Variable: '$.wave', NumericLessThan: 3, Next: 'Step' }],
        Default: 'Done',
      },
      Done: { Type: 'Succeed' },
    }),
    input: { wave: 0 },
    expected: succeeds({ wave: 3 }, { calls: [{ wave: 1 }, { wave: 2 }, { wave: 3 }] }),
  },
  {
    name: 'map',
    features: [
      'Map',
      'Map.ItemProcessor',
      'Map.InputPath',
      'Map.ItemsPath',
      'Map.ItemSelector',
      'Map.MaxConcurrencyPath',
      'Map.ResultSelector',
      'Map.ResultPath',
      'Map.OutputPath',
      '$$.Map.Item.Index',
      '$$.Map.Item.Value',
    ],
    definition: graph({
      Each: map(
        { Call: task('echo') },
        {
          InputPath: '$.wave',
          ItemsPath: '$.hosts',
          MaxConcurrencyPath: '$.width',
          ItemSelector: {
            'host.$': '$$.Map.Item.Value',
            'index.$': '$$.Map.Item.Index',
            'width.$': '$.width',
          },
          ResultSelector: { 'all.$': '$' },
          ResultPath: '$.out.done',
          OutputPath: '$.out',
        },
      ),
    }),
    input: { wave: { hosts: ['a', 'b', 'c'], width: 2 } },
    expected: succeeds({ done: { all: ['a', 'b', 'c'].map((host, index) => ({ host, index, width: 2 })) } }),
  },
  {
    name: 'map-history',
    features: ['Map'],
    definition: graph({ Each: map({ Keep: pass() }) }),
    input: [{ a: 1 }],
    expected: succeeds([{ a: 1 }], {
      events: [
        'ExecutionStarted',
        'MapStateEntered',
        'MapStateStarted',
        'MapIterationStarted',
        'PassStateEntered',
        'PassStateExited',
        'MapIterationSucceeded',
        'MapStateSucceeded',
        'MapStateExited',
        'ExecutionSucceeded',
      ],
    }),
  },
  {
    name: 'map-of-nothing',
    features: ['Map'],
    definition: graph({ Each: map({ Call: task('echo') }, { ItemsPath: '$.hosts', ResultPath: '$.done' }) }),
    input: { hosts: [] },
    expected: succeeds({ hosts: [], done: [] }, { calls: [] }),
  },
  {
    name: 'nested-maps',
    features: ['Map.ItemProcessor', 'Map.MaxConcurrency'],
    definition: graph({
      Waves: map(
        {
          Hosts: map(
            { Call: task('echo') },
            {
              ItemsPath: '$.hosts',
              ItemSelector: { 'id.$': "States.Format('{}/{}', $.role, $$.Map.Item.Value)" },
            },
          ),
        },
        { MaxConcurrency: 1 },
      ),
    }),
    input: [
      { role: 'etcd', hosts: ['a', 'b'] },
      { role: 'worker', hosts: ['c'] },
    ],
    expected: succeeds([[{ id: 'etcd/a' }, { id: 'etcd/b' }], [{ id: 'worker/c' }]]),
  },
  {
    name: 'map-stops-after-a-failure',
    features: ['Map.MaxConcurrency'],
    definition: graph({ Each: map({ Call: task('script') }, { MaxConcurrency: 1 }) }),
    input: [{ host: 1 }, { errors: ['Broken'] }, { host: 3 }],
    expected: fails('Broken', { calls: [{ host: 1 }, { errors: ['Broken'] }] }),
  },
  {
    name: 'map-retry-and-catch',
    features: ['Map.Retry', 'Map.Catch'],
    definition: graph({
      Each: map(
        { Call: task('script') },
        {
          MaxConcurrency: 1,
          Retry: [{ ErrorEquals: ['Broken'], MaxAttempts: 1 }],
          Catch: [{ ErrorEquals: ['Broken'], Next: 'Read' }],
        },
      ),
      Read: pass({ Parameters: { 'error.$': '$.Error' } }),
    }),
    input: [{ host: 1 }, { errors: ['Broken'] }],
    expected: succeeds(
      { error: 'Broken' },
      { calls: [{ host: 1 }, { errors: ['Broken'] }, { host: 1 }, { errors: ['Broken'] }] },
    ),
  },
  {
    name: 'parallel',
    features: [
      'Parallel',
      'Parallel.Branches',
      'Parallel.InputPath',
      'Parallel.Parameters',
      'Parallel.ResultSelector',
      'Parallel.ResultPath',
      'Parallel.OutputPath',
    ],
    definition: graph({
      Both: parallel([{ Slow: task('echo') }, { Quick: pass({ Result: { quick: true } }) }], {
        InputPath: '$.cluster',
        Parameters: { 'id.$': '$.name' },
        ResultSelector: { 'first.$': '$[0]', 'second.$': '$[1]' },
        ResultPath: '$.cluster.done',
        OutputPath: '$.cluster',
      }),
    }),
    input: { cluster: { name: 'edge' } },
    expected: succeeds({ name: 'edge', done: { first: { id: 'edge' }, second: { quick: true } } }),
  },
  {
    name: 'parallel-retry-and-catch',
    features: ['Parallel.Retry', 'Parallel.Catch'],
    definition: graph({
      Both: parallel(
        [
          { Keep: pass() },
          { Call: task('echo', { Next: 'Stop' }), Stop: { Type: 'Fail', Error: 'Refused', Cause: 'why' } },
        ],
        {
          Retry: [{ ErrorEquals: ['Refused'], MaxAttempts: 1 }],
          Catch: [{ ErrorEquals: ['States.ALL'], ResultPath: '$.failure', Next: 'Done' }],
        },
      ),
      Done: pass(),
    }),
    input: { a: 1 },
    expected: succeeds(
      { a: 1, failure: { Error: 'Refused', Cause: 'why' } },
      { calls: [{ a: 1 }, { a: 1 }] },
    ),
  },
];
