import { type Entry, type Item, isBlank } from './document.ts';
import { error, type Finding, type Place, warning } from './problem.ts';

function contentOf(item: Item): string {
  return JSON.stringify(item, (key, value) =>
    /^(line|file|aliased|inherited|style)$/.test(key) ? undefined : value,
  );
}

/** An alias shares its map with the anchor, which merging must not change. */
function copyOf(entry: Entry): Entry {
  const { item } = entry;
  return item.kind === 'map' ? { ...entry, item: { ...item, entries: [...item.entries] } } : entry;
}

/** Repeated blocks are merged, as RKE does. Two different values are ambiguous: often a dash is missing. */
export function withoutRepeats(
  entries: Entry[],
  pathOf: (key: string) => string,
  report: (finding: Finding, place: Place) => void,
  { blankIsValue = false } = {},
): Entry[] {
  const kept = new Map<string, Entry>();
  for (const entry of entries) {
    const first = kept.get(entry.key);
    if (!first) kept.set(entry.key, copyOf(entry));
    if (!first || entry.inherited) continue;

    const path = pathOf(entry.key);
    const repeated = `Repeated: it is also on line ${first.line}`;
    if (first.item.kind === 'map' && entry.item.kind === 'map') {
      for (const added of entry.item.entries) first.item.entries.push(added);
      report(warning(path, `${repeated}. The two blocks are merged.`), entry);
    } else if (!blankIsValue && (isBlank(first.item) || isBlank(entry.item))) {
      if (isBlank(first.item)) kept.set(entry.key, copyOf(entry));
      report(warning(path, `${repeated}. The empty one has no effect.`), entry);
    } else if (contentOf(first.item) === contentOf(entry.item)) {
      report(warning(path, `${repeated}, with the same value.`), entry);
    } else {
      const advice = path.includes('[') ? 'Keep one, or start a new entry with "- ".' : 'Keep one.';
      report(error(path, `${repeated}, with another value. ${advice}`), entry);
    }
  }
  return [...kept.values()];
}
