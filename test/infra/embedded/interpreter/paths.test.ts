import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { holds } from '../../../../infra/embedded/interpreter/language/choice.ts';
import { evaluate } from '../../../../infra/embedded/interpreter/language/intrinsics.ts';
import {
  find,
  type Json,
  parsePath,
  place,
  select,
} from '../../../../infra/embedded/interpreter/language/paths.ts';

const SEEDED = { seed: 20_260_101, numRuns: 300 };

const json = fc.jsonValue({ maxDepth: 3 }).map((value): Json => JSON.parse(JSON.stringify(value)));
const key = fc.oneof(
  fc.constantFrom('a', 'b', '__proto__', 'constructor', 'length'),
  fc.stringMatching(/^[\w .*$-]*$/),
);

const pathOf = (segments: (string | number)[]): string =>
  `$${segments.map((segment) => (typeof segment === 'number' ? `[${segment}]` : `['${segment}']`)).join('')}`;
const scope = (data: Json) => ({ data, context: {} });

describe('reference paths', () => {
  it('parse to the segments they were written from', () => {
    const segments = fc.array(fc.oneof(key, fc.nat()));
    fc.assert(
      fc.property(segments, (list) => void expect(parsePath(pathOf(list)).segments).toEqual(list)),
      SEEDED,
    );
  });

  it('read back what ResultPath placed, and change neither the input nor a sibling', () => {
    const property = fc.property(fc.array(key), json, json, (keys, sibling, result) => {
      const input = { sibling };
      const before = JSON.stringify(input);
      const path = pathOf(['target', ...keys]);

      const output = JSON.parse(JSON.stringify(place(path, input, result)));

      expect(select(path, scope(output))).toEqual(result);
      expect(output.sibling).toEqual(sibling);
      expect(JSON.stringify(input)).toBe(before);
    });
    fc.assert(property, SEEDED);
  });

  it('change nothing when a value is put back where it was found', () => {
    const property = fc.property(fc.array(fc.oneof(key, fc.nat(3))), json, (segments, leaf) => {
      const data = segments.reduceRight<Json>(
        (inner, segment) =>
          typeof segment === 'number' ? [...Array(segment).fill(0), inner] : { [segment]: inner },
        leaf,
      );
      const path = pathOf(segments);
      expect(JSON.stringify(place(path, data, select(path, scope(data))))).toBe(JSON.stringify(data));
    });
    fc.assert(property, SEEDED);
  });

  it.each(['$.constructor', '$.list.length', '$.text[0]', "$.list['0']", '$.list[1]'])(
    'find nothing at %s',
    (path) => {
      expect(find(path, scope({ list: [1], text: 'abc' }))).toBeUndefined();
    },
  );
});

describe('intrinsic functions', () => {
  it('keep any escaped text as it is, and never expand a value', () => {
    const text = fc.string({ unit: fc.constantFrom(..."a'{}\\,() $&") });
    const property = fc.property(text, text, (literal, value) => {
      const escaped = literal.replace(/['{}\\]/g, '\\$&');
      expect(evaluate(`States.Format('${escaped}{}', $)`, scope(value))).toBe(literal + value);
    });
    fc.assert(property, SEEDED);
  });

  it('carry any value through a string and back', () => {
    const property = fc.property(json, (value) => {
      expect(evaluate('States.StringToJson(States.JsonToString($))', scope(value))).toEqual(value);
    });
    fc.assert(property, SEEDED);
  });

  it('take null, a fraction, or no argument at all', () => {
    expect(evaluate('States.Array(null, 1.5, States.Array())', scope({}))).toEqual([null, 1.5, []]);
  });

  it.each([
    "States.Format('{} {}', 1)",
    "States.Format('{}', 1, 2)",
    "States.Format('{}', $)",
    "States.StringToJson('x')",
    "States.MathAdd('1', 1)",
    'States.MathAdd(2147483648, 1)',
  ])('fail on %s', (call) => {
    expect(() => evaluate(call, scope({}))).toThrow(/^States\.\w+ failed/);
  });
});

describe('StringMatches', () => {
  it('agrees with the equivalent regular expression', () => {
    const tokens = fc.array(fc.constantFrom('a', 'b', '*', '\\*'), { maxLength: 5 });
    const text = fc.string({ unit: fc.constantFrom('a', 'b', '*'), maxLength: 5 });
    const property = fc.property(tokens, text, (pattern, value) => {
      const regex = new RegExp(`^${pattern.map((token) => (token === '*' ? '.*' : token)).join('')}$`);
      expect(holds({ Variable: '$', StringMatches: pattern.join('') }, scope(value))).toBe(regex.test(value));
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});
