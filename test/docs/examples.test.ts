import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { parseSpec } from '../../shared/validate/parse.ts';
import { ONE_NODE } from '../shared/spec/fixtures.ts';
import { markedIn } from './json-schema.ts';
import { filesIn, PAGES, read } from './pages.ts';

it.each(filesIn('examples', /\.yml$/))('%s is valid, names the schema, and is listed', (path) => {
  const text = read(path);

  expect([parseSpec(text).problems, markedIn(text)]).toEqual([[], []]);
  expect(join(dirname(path), /\$schema=(\S+)/.exec(text)[1])).toBe('schema.json');
  expect(read('docs/start/tutorial.md')).toContain(`(../../${path})`);
});

const blocks = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text], index) => [page, index + 1, text]),
);

it.each(blocks)('%s has a valid spec, or part of one, in its block %i of YAML', (_page, _number, text) => {
  const whole = /^(nodes|connection|fleet):|externally_managed/m.test(text) ? text : ONE_NODE + text;
  // An excerpt may be warned of for what it leaves out. The schema marks its unknown fields.
  const errors = parseSpec(whole).problems.filter(({ severity }) => severity === 'error');

  expect([errors, markedIn(whole)]).toEqual([[], []]);
});
