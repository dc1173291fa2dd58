import { describe, expect, it } from 'vitest';
import { parseDefinition } from '../../../../infra/embedded/interpreter/language/parse.ts';
import { graph, map, parallel, pass, task, wait } from './cases/case.ts';

const one = (state: object): object => graph({ A: state });
const choice = (rule: object): object =>
  graph({ A: { Type: 'Choice', Choices: [{ ...rule, Next: 'B' }] }, B: pass() });
const computing = (expression: unknown): object =>
  one(pass({ Parameters: { list: [{ 'a.$': expression }] } }));

const REFUSED: [what: string, definition: unknown, message: string][] = [
  ['something other than an object', 'text', 'expected object'],
  ['JSONata', graph({ A: pass() }, { QueryLanguage: 'JSONata' }), 'QueryLanguage'],
  ['variables', one(pass({ Assign: { a: 1 } })), 'Assign'],
  ['a service integration', one(task('a', { Resource: 'arn:aws:states:::lambda:invoke' })), 'function ARN'],
  ['heartbeats', one(task('a', { HeartbeatSeconds: 5 })), 'HeartbeatSeconds'],
  [
    'a distributed Map',
    one(map({}, { ItemProcessor: graph({ B: pass() }, { ProcessorConfig: { Mode: 'DISTRIBUTED' } }) })),
    'Mode',
  ],
  [
    'two concurrency limits',
    one(map({ B: pass() }, { MaxConcurrency: 1, MaxConcurrencyPath: '$.n' })),
    'exclude',
  ],
  ['a filter', one(pass({ InputPath: '$.a[?(@.b)]' })), 'States.A.InputPath'],
  ['a wildcard', computing('$.a[*]'), 'not a reference path'],
  ['a descent', computing('States.Array($..a)'), 'not a reference path'],
  ['a slice inside a branch', one(parallel([{ B: pass({ OutputPath: '$[0:2]' }) }])), 'Branches.0.States.B'],
  ['a write to the context', one(pass({ ResultPath: '$$.State' })), 'read-only'],
  ['an unknown intrinsic', computing('States.UUID()'), 'States.UUID is not one of'],
  ['a missing argument', computing('States.MathAdd(1)'), 'does not take 1'],
  ['an unfinished call', computing("States.Format('a'"), 'stopped at'],
  ['a number for a path', computing(1), 'must be a string'],
  ['a field set twice', one(pass({ Parameters: { a: 1, 'a.$': '$' } })), 'also set'],
  [
    'an early States.ALL',
    one(task('a', { Retry: [{ ErrorEquals: ['States.ALL'] }, { ErrorEquals: ['B'] }] })),
    'last',
  ],
  ['two operators', choice({ Variable: '$', IsNull: true, IsString: true }), 'exactly one'],
  ['a nested rule with Next', choice({ Not: { Variable: '$', IsNull: true, Next: 'B' } }), 'Next'],
  ['an operand of the wrong type', choice({ Variable: '$', NumericEquals: '1' }), 'NumericEquals'],
  ['a Wait for nothing', one(wait({})), 'exactly one'],
  ['a missing target', one(pass({ Next: 'toString' })), 'toString: is a target'],
  [
    'a jump out of a branch',
    graph({ A: parallel([{ B: pass({ Next: 'C' }) }], { Next: 'C' }), C: pass() }),
    'that level',
  ],
  ['an unreachable state', graph({ A: pass(), B: pass() }), 'B: is unreachable'],
  ['a name used twice', one(map({ A: pass() })), 'more than one state'],
  ['neither Next nor End', one({ Type: 'Pass' }), 'exactly one of Next and End'],
  ['an endless machine', one(pass({ Next: 'A' })), 'no terminal state'],
  ['a long name', graph({ ['x'.repeat(81)]: pass() }), 'States.xxx'],
];

describe('loading a definition', () => {
  it.each(REFUSED)('refuses %s', (_what, definition, message) => {
    expect(() => parseDefinition('machine', definition)).toThrow(message);
  });
});
