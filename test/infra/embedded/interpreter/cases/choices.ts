import { type Case, fails, graph, pass, succeeds } from './case.ts';

const input = {
  String: { low: 'a', mid: 'b', high: 'c' },
  Numeric: { low: -1, mid: 2.5, high: 10 },
  Timestamp: { low: '2026-01-01T00:00:00Z', mid: '2026-01-02T00:00:00Z', high: '2026-02-01T00:00:00Z' },
  yes: true,
  nothing: null,
  file: 'node-1.log',
};

/** A machine that tries each rule in turn, and gives an object of the verdicts. */
function verdicts(name: string, features: string[], rules: [rule: object, verdict: boolean][]): Case {
  const states = rules.flatMap(([rule], index) => {
    const record = { ResultPath: `$.verdicts.rule${index}`, Next: `Rule ${index + 1}` };
    return [
      [
        `Rule ${index}`,
        { Type: 'Choice', Choices: [{ ...rule, Next: `Yes ${index}` }], Default: `No ${index}` },
      ],
      [`Yes ${index}`, pass({ Result: 'yes', ...record })],
      [`No ${index}`, pass({ Result: 'no', ...record })],
    ];
  });
  return {
    name,
    features,
    definition: graph({
      ...Object.fromEntries(states),
      [`Rule ${rules.length}`]: pass({ OutputPath: '$.verdicts' }),
    }),
    input,
    expected: succeeds(
      Object.fromEntries(rules.map(([, yes], index) => [`rule${index}`, yes ? 'yes' : 'no'])),
    ),
  };
}

/** Whether `mid` stands in each relation to `low`, `mid` and `high`. */
const RELATIONS = {
  Equals: [false, true, false],
  LessThan: [false, false, true],
  LessThanEquals: [false, true, true],
  GreaterThan: [true, false, false],
  GreaterThanEquals: [true, true, false],
};

const comparisons = (['String', 'Numeric', 'Timestamp'] as const).flatMap((type) =>
  ['', 'Path'].map((form) =>
    verdicts(
      `compare-${type}${form}`,
      Object.keys(RELATIONS).map((relation) => `${type}${relation}${form}`),
      Object.entries(RELATIONS).flatMap(([relation, expected]) =>
        Object.entries(input[type]).map(([key, value], index): [object, boolean] => [
          { Variable: `$.${type}.mid`, [`${type}${relation}${form}`]: form ? `$.${type}.${key}` : value },
          expected[index] === true,
        ]),
      ),
    ),
  ),
);

const isTrue = { Variable: '$.yes', BooleanEquals: true };
const isFalse = { Variable: '$.yes', BooleanEquals: false };

export const CHOICE_CASES: Case[] = [
  ...comparisons,
  verdicts(
    'logic',
    ['Choice', 'Choice.Default', 'And', 'Or', 'Not', 'BooleanEquals', 'BooleanEqualsPath'],
    [
      [{ And: [isTrue, isFalse] }, false],
      [{ And: [isTrue, { Not: isFalse }] }, true],
      [{ Or: [isFalse, isTrue] }, true],
      [{ Or: [isFalse, isFalse] }, false],
      [{ Variable: '$.yes', BooleanEqualsPath: '$.yes' }, true],
      [
        {
          And: [
            { Variable: '$.absent', IsPresent: true },
            { Variable: '$.absent', NumericEquals: 1 },
          ],
        },
        false,
      ],
    ],
  ),
  verdicts(
    'type-tests',
    ['IsPresent', 'IsNull', 'IsString', 'IsNumeric', 'IsBoolean', 'IsTimestamp'],
    [
      [{ Variable: '$.nothing', IsPresent: true }, true],
      [{ Variable: '$.absent.deeper', IsPresent: false }, true],
      [{ Variable: '$.nothing', IsNull: true }, true],
      [{ Variable: '$.yes', IsNull: true }, false],
      [{ Variable: '$.file', IsString: true }, true],
      [{ Variable: '$.file', IsNumeric: true }, false],
      [{ Variable: '$.Numeric.mid', IsNumeric: true }, true],
      [{ Variable: '$.yes', IsBoolean: false }, false],
      [{ Variable: '$.Timestamp.low', IsTimestamp: true }, true],
      [{ Variable: '$.file', IsTimestamp: true }, false],
      [{ Variable: '$.file', NumericEquals: 1 }, false],
    ],
  ),
  verdicts(
    'patterns',
    ['StringMatches'],
    [
      [{ Variable: '$.file', StringMatches: 'node-*.log' }, true],
      [{ Variable: '$.file', StringMatches: '*-*.*' }, true],
      [{ Variable: '$.file', StringMatches: 'node' }, false],
      [{ Variable: '$.file', StringMatches: 'node-1*1.log' }, false],
      [{ Variable: '$.file', StringMatches: 'node-\\*.log' }, false],
    ],
  ),
  {
    name: 'first-rule-wins',
    features: ['Choice.Choices', 'Choice.InputPath', 'Choice.OutputPath'],
    definition: graph({
      Pick: {
        Type: 'Choice',
        InputPath: '$.host',
        OutputPath: '$.facts',
        Choices: [
          { Variable: '$.cores', NumericGreaterThan: 1, Next: 'First' },
          { Variable: '$.cores', NumericGreaterThan: 2, Next: 'Second' },
        ],
      },
      First: { Type: 'Succeed' },
      Second: { Type: 'Fail' },
    }),
    input: { host: { cores: 4, facts: { os: 'linux' } } },
    expected: succeeds({ os: 'linux' }),
  },
  {
    name: 'no-rule-matches',
    features: ['States.Runtime'],
    definition: graph({ Pick: { Type: 'Choice', Choices: [{ ...isFalse, Next: 'Done' }] }, Done: pass() }),
    input,
    expected: fails('States.Runtime'),
  },
  {
    name: 'rule-on-a-missing-path',
    features: ['States.Runtime'],
    definition: graph({
      Pick: { Type: 'Choice', Choices: [{ ...isTrue, Next: 'Done' }], Default: 'Done' },
      Done: pass(),
    }),
    expected: fails('States.Runtime'),
    moto: {
      gives: succeeds({}),
      ruling: 'only IsPresent may test a path that selects nothing; any other rule is a runtime error',
    },
  },
];
