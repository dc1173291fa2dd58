// Lays one part of a document over another. It follows the schema, since `{env: prod}` may be labels or a reference.
import { z } from 'zod';
import type { Entry, Item } from './document.ts';
import { ANY_KEY, fieldName } from './field-names.ts';
import { unwrap } from './marks.ts';
import { childPath, type Problem, placeOf, userKeyPath } from './problem.ts';
import { withoutRepeats } from './repeated-keys.ts';

export interface Merging {
  schema: z.ZodType;
  /** Without list positions, and without the keys that the user chose. */
  field: string;
  /** Otherwise a list replaces the one below it. */
  joinsLists?: boolean;
  problems: Problem[];
}

/** As when all that was under a key has been commented out. */
function isLeftOut(item: Item): boolean {
  return item.kind === 'text' && item.text === '' && (item.style ?? 'PLAIN') === 'PLAIN';
}

function entriesOf(item: Item & { kind: 'map' }, { schema, field, problems }: Merging): Entry[] {
  const isBlock = unwrap(schema) instanceof z.ZodObject;
  return withoutRepeats(
    item.entries.map((entry) => ({ ...entry, key: (isBlock && fieldName(field, entry.key)) || entry.key })),
    (key) => userKeyPath(field, key),
    (finding, place) => problems.push({ ...finding, ...placeOf(place) }),
    { blankIsValue: !isBlock },
  );
}

export function merged(below: Item, above: Item, merging: Merging): Item {
  if (isLeftOut(above)) return below;
  const schema = unwrap(merging.schema);
  if (merging.joinsLists && schema instanceof z.ZodArray && below.kind === 'list' && above.kind !== 'map')
    return { ...below, items: [...below.items, ...(above.kind === 'list' ? above.items : [above])] };
  const hasKeys = schema instanceof z.ZodObject || schema instanceof z.ZodRecord;
  if (!hasKeys || below.kind !== 'map' || above.kind !== 'map') return above;

  const entries = new Map(entriesOf(below, merging).map((entry) => [entry.key, entry]));
  for (const entry of entriesOf(above, merging)) {
    const under = entries.get(entry.key);
    if (under && isLeftOut(entry.item)) continue;
    const [name, child] =
      schema instanceof z.ZodObject ? [entry.key, schema.shape[entry.key]] : [ANY_KEY, schema.valueType];
    const inner = { ...merging, schema: child ?? z.unknown(), field: childPath(merging.field, name) };
    entries.set(entry.key, under ? { ...entry, item: merged(under.item, entry.item, inner) } : entry);
  }
  return { ...above, entries: [...entries.values()] };
}

/** The entries of a block that mean this field, however they are spelled. */
export function entriesFor(item: Item, block: string, name: string): Entry[] {
  return item.kind === 'map' ? item.entries.filter(({ key }) => fieldName(block, key) === name) : [];
}

export function without(item: Item, entries: Entry[]): Item {
  return item.kind === 'map'
    ? { ...item, entries: item.entries.filter((entry) => !entries.includes(entry)) }
    : item;
}

/** One value may stand for a list. */
export function membersIn({ item }: Entry): Item[] {
  return item.kind === 'list' ? item.items : isLeftOut(item) ? [] : [item];
}
