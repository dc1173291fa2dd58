import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { secondsOfGoDuration } from '../../../../shared/base/duration.ts';
import { isSelector, matches } from '../../../../shared/contract/selector.ts';
import { agentState } from '../../../../shared/parts/agent/status.ts';

const SEEDED = { seed: 4, numRuns: 300 };

describe('a label selector', () => {
  const word = fc.constantFrom('a', 'b', 'env', 'x.y', 'constructor', '__proto__', 'a\\b+@');
  const labels = fc.array(fc.tuple(word, fc.oneof(word, fc.constant('')))).map(Object.fromEntries);
  const term = fc.oneof(
    word,
    word.map((name) => `!${name}`),
    fc.tuple(word, fc.constantFrom('=', '==', '!=', ' = '), word).map((parts) => parts.join('')),
  );

  it('holds when each of its terms does', () => {
    fc.assert(
      fc.property(fc.array(term, { minLength: 1 }), labels, (terms, given) => {
        expect(isSelector(terms.join(', '))).toBe(true);
        expect(matches(terms.join(', '), given)).toBe(terms.every((each) => matches(each, given)));
      }),
      SEEDED,
    );
  });

  it('reads only the labels that are there', () => {
    fc.assert(
      fc.property(word, word, labels, (name, value, given) => {
        const found = new Map(Object.entries(given)).get(name);
        expect(
          [name, `!${name}`, `${name}=${value}`, `${name}!=${value}`].map((each) => matches(each, given)),
        ).toEqual([found !== undefined, found === undefined, found === value, found !== value]);
      }),
      SEEDED,
    );
  });

  it.each(['', 'a,', '=b', 'a=b=c', 'a in (b)', '!a=b'])('%j is none, and matches nothing', (text) => {
    expect([isSelector(text), matches(text, { a: 'b' })]).toEqual([false, false]);
  });
});

describe('a Go duration', () => {
  it('is the sum of its parts', () => {
    const part = fc.tuple(fc.nat(9999), fc.constantFrom(['ms', 0.001], ['s', 1], ['m', 60], ['h', 3600]));
    fc.assert(
      fc.property(fc.array(part, { minLength: 1 }), (parts) => {
        const text = parts.map(([tenths, [unit]]) => `${tenths / 10}${unit}`).join('');
        const seconds = parts.reduce((sum, [tenths, [, size]]) => sum + (tenths / 10) * size, 0);
        expect(secondsOfGoDuration(text)).toBeCloseTo(seconds);
      }),
      SEEDED,
    );
  });

  it.each(['', '10', '1d', '-1s', '1 m', 'm', '10min'])('%j is none', (text) => {
    expect(secondsOfGoDuration(text)).toBeNaN();
  });
});

it.each([
  ['Connected', 255, 0],
  ['Disconnected', 256, 3600],
  // Silence proves nothing while nobody listened.
  ['NotListening', 256, 10],
])('an agent is %s after %i s of silence, in a home that has run for %i s', (state, silent, open) => {
  const times = { nowMs: silent * 1000, openForMs: open * 1000 };
  const heartbeat = { receivedAt: new Date(0).toISOString() };
  expect(agentState({ intervalSeconds: 60 }, heartbeat, times).state).toBe(state);
});
