import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { countsOf, parseReport, resultsOf, selectedIn } from './results.ts';
import { WANTS } from './wants.ts';

function spec(name, State, Message?, LeafNodeType = 'It') {
  const [container, ...rest] = name.split(' ');
  const texts = { ContainerHierarchyTexts: name ? [container] : null, LeafNodeText: rest.join(' ') };
  return { ...texts, LeafNodeType, State, ...(Message && { Failure: { Message } }) };
}

const report = (...SpecReports) => parseReport(JSON.stringify([{ SpecReports }]));
const outcomeOf = (name, ...specs) => resultsOf([name], report(...specs))[0].outcome;

const IMAGE_VOLUME = 'ImageVolume should succeed with pod and pull policy of Always [Conformance]';

it('takes the selected tests from a dry run, without the set-up', () => {
  const dryRun = report(
    spec('', 'passed', '', 'SynchronizedBeforeSuite'),
    spec('a b', 'passed'),
    spec('a c', 'skipped'),
  );
  expect(selectedIn(dryRun)).toEqual(['a b']);
});

it('counts only the selected tests', () => {
  const specs = report(spec('a b', 'passed'), spec('a c', 'timedout', 'late'), spec('a d', 'skipped'));
  expect(countsOf(resultsOf(['a b', 'a c'], specs))).toBe('1 passed, 1 failed, 0 skipped');
});

it.each([
  ['skips itself', [spec('a b', 'skipped', 'Requires at least 2 nodes')]],
  ['is interrupted', [spec('a b', 'interrupted', 'Interrupted by User')]],
  ['is in no report', []],
])('fails a test that %s', (_, specs) => {
  expect(outcomeOf('a b', ...specs)).toBe('failed');
});

it('fails a run whose clean-up fails, though its tests passed', () => {
  const specs = report(spec('a b', 'passed'), spec('', 'failed', 'no', 'SynchronizedAfterSuite'));
  expect(resultsOf(['a b'], specs)[1]).toMatchObject({ name: 'SynchronizedAfterSuite', outcome: 'failed' });
});

it('skips a test that is left out, with its reason', () => {
  const name = 'Sysctls should support sysctls [Conformance]';
  expect(resultsOf([name], report(spec(name, 'skipped')))).toEqual([
    { name, outcome: 'skipped', reason: expect.stringContaining('guard') },
  ]);
});

it('excuses a test that wants an image only when it fails for that', () => {
  const wrongSystem =
    'Expected\n <string>: NAME="Debian GNU/Linux"\nto contain substring\n <string>: Alpine Linux';
  expect(outcomeOf(IMAGE_VOLUME, spec(IMAGE_VOLUME, 'failed', wrongSystem))).toBe('skipped');
  expect(outcomeOf(IMAGE_VOLUME, spec(IMAGE_VOLUME, 'failed', 'the pod never started'))).toBe('failed');
  expect(outcomeOf(IMAGE_VOLUME)).toBe('failed');
});

it.each(WANTS)('has "$test" in the manual', ({ test }) => {
  expect(readFileSync('docs/reference/conformance.md', 'utf8')).toContain(test.replace(/ \[$/, ''));
});
