import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { assign, call, escaped, quote } from '../../../shared/base/shell.ts';
import { hostileText, SEEDED } from '../../support/fixtures.ts';

function printedBy(script: string): string[] {
  return execFileSync('bash', ['-s'], { input: script, encoding: 'utf8' }).split('\0').slice(0, -1);
}

const words = fc.array(hostileText, { minLength: 1, maxLength: 10 });

it('hands bash each argument of a call unchanged', () => {
  const property = fc.property(words, (args) => {
    expect(printedBy(call('printf', '%s\\0', ...args))).toEqual(args);
  });
  fc.assert(property, SEEDED);
});

it('gives bash variables and arrays exactly their text', () => {
  const property = fc.property(hostileText, words, (one, many) => {
    const script = `${assign({ one, many, none: [] })}\nprintf '%s\\0' "$one" "\${many[@]}" "\${none[@]}"`;
    expect(printedBy(script)).toEqual([one, ...many]);
  });
  fc.assert(property, SEEDED);
});

it("has bash's own printf give back escaped text unchanged", () => {
  const property = fc.property(words, (texts) => {
    const all = [...texts, "\\c \\x41 \\0101 %s \nab'cd é"];
    expect(printedBy(call('printf', '%b\\0', ...all.map(escaped)))).toEqual(all);
  });
  fc.assert(property, SEEDED);
});

it('refuses a NUL, which bash would drop', () => {
  expect(() => quote('a\0b')).toThrow('NUL');
});
