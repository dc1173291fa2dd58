// If the list changes, decide whether the format has to rise, as docs/internals/contributing.md says. Then run `npm run generate`.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { STORED_FORMS } from '../../../shared/format/forms.ts';
import { FORMAT_VERSION, MIGRATIONS } from '../../../shared/format/migrations.ts';
import { shapeOf } from '../../../shared/format/shape.ts';
import { breakingChanges, listFields } from './field-list.ts';

const LIST = resolve('shared/format/fields.txt');
const HEADING = `Stored format ${FORMAT_VERSION}. Written by \`npm run generate\`. A field with "?" may be absent.`;

for (const folder of ['shared', 'functions', 'infra']) {
  for (const file of readdirSync(folder, { recursive: true }).map((name) => resolve(folder, name))) {
    if (file.endsWith('.ts') && readFileSync(file, 'utf8').includes('= storedForm(')) await import(file);
  }
}
const forms = STORED_FORMS.toSorted((a, b) => (a.name < b.name ? -1 : 1));

it('lists every stored field, and takes only additions while the format keeps its number', async () => {
  const list = `${HEADING}\n\n${listFields(forms)}\n`;
  const committed = existsSync(LIST) ? readFileSync(LIST, 'utf8') : '';
  const breaking = committed.startsWith(HEADING) ? breakingChanges(committed, list) : [];

  expect(breaking, 'Stored data would no longer open. Add a migration to shared/format.').toEqual([]);
  await expect(list).toMatchFileSnapshot(LIST);
});

it('has one form of each name, and one for each name that a migration knows', () => {
  const names = forms.map(({ name }) => name);
  expect([...new Set(names)]).toEqual(names);
  expect(names).toEqual(expect.arrayContaining(MIGRATIONS.flatMap(({ values }) => Object.keys(values))));
});

const fields = {
  kind: z.enum(['a', 'b']),
  note: z.string().optional(),
  items: z.array(z.object({ at: z.number() })),
};
const listOf = (changes) => listFields([{ name: 'x', shape: shapeOf(z.object({ ...fields, ...changes })) }]);

it.for([
  [{ more: z.object({ inner: z.string() }).optional() }, []],
  [{ more: z.array(z.string()).optional() }, []],
  [{ kind: z.enum(['a', 'b', 'c']).optional() }, []],
  [{ note: z.string().max(3).optional() }, []],
  [{ more: z.string().default('') }, ['x.more is new, and is required or has a default']],
  [{ kind: z.enum(['a']) }, ['x.kind has another type']],
  [{ note: z.string() }, ['x.note has become required']],
  [
    { items: z.array(z.object({ on: z.number() })) },
    ['x.items[].at is gone', 'x.items[].on is new, and is required or has a default'],
  ],
])('tells a change that needs a migration from one that does not (%#)', ([changes, breaking]) => {
  expect(breakingChanges(listOf({}), listOf(changes))).toEqual(breaking);
});
