// Rewrites what the Terraform and Pulumi providers add to cluster.yml: a base document, and older names for blocks.
import { type Entry, type Item, isBlank, movedTo, readDocument } from './document.ts';
import { fieldName, fold } from './field-names.ts';
import { childPath, error, type Problem } from './problem.ts';

const BASE = 'cluster_yaml';
/** Each is parsed out of the one around it, so a thousand would take as long as a thousand specs. */
const MAX_BASES = 8;
const NODES = 'nodes_conf';

/** A document inside a string. Only a block scalar keeps its lines as they are in the file. */
function embedded(item: Item, path: string, problems: Problem[]): Item | undefined {
  if (item.kind !== 'text') return item;
  const lineOf = (line: number): number => item.line + (item.style === 'BLOCK_LITERAL' ? line : 0);
  const inner = readDocument(item.text);
  problems.push(...inner.problems.map((problem) => ({ ...problem, path, line: lineOf(problem.line) })));
  return inner.root && movedTo(inner.root, ({ line }) => ({ line: lineOf(line) }));
}

/** Blocks are merged. A list or a value replaces the base's, unless it is blank. */
function overlay(base: Item, top: Item, block: string): Item {
  if (isBlank(top)) return base;
  if (base.kind !== 'map' || top.kind !== 'map') return top;
  const nameOf = ({ key }: Entry): string => fieldName(block, key) ?? key;
  const under = new Map(base.entries.map((entry) => [nameOf(entry), entry]));
  const overridden = new Set(top.entries.map(nameOf));
  const entries = top.entries.map((entry) => {
    const below = under.get(nameOf(entry));
    if (!below) return entry;
    const line = isBlank(entry.item) ? below.line : entry.line;
    return { ...entry, line, item: overlay(below.item, entry.item, childPath(block, nameOf(entry))) };
  });
  return { ...top, entries: [...base.entries.filter((entry) => !overridden.has(nameOf(entry))), ...entries] };
}

function renamed(entry: Entry, problems: Problem[]): Entry {
  const { item, line } = entry;
  const service = /^services(.+)$/.exec(fold(entry.key))?.[1];
  if (service && fieldName('services', service))
    return { key: 'services', line, item: { kind: 'map', line, entries: [{ key: service, line, item }] } };
  if (fold(entry.key) !== fold(NODES) || item.kind !== 'list') return entry;
  const items = item.items.flatMap((node) => embedded(node, NODES, problems) ?? []);
  return { key: 'nodes', line, item: { ...item, items } };
}

export function withoutAliases(root: Item, problems: Problem[], depth = 0): Item {
  if (root.kind !== 'map') return root;
  const [given, repeated] = root.entries.filter(({ key }) => fold(key) === fold(BASE));
  const report = ({ line }: Entry, message: string): number =>
    problems.push({ ...error(BASE, message), line });
  if (repeated) report(repeated, 'Repeated. Keep one.');
  if (given && given.item.kind !== 'text' && !isBlank(given.item))
    report(given, 'Must be the text of a cluster.yml, after "|".');
  const hasBase = given?.item.kind === 'text' && !isBlank(given.item);
  if (hasBase && depth === MAX_BASES)
    report(given, `Is nested deeper than the limit of ${MAX_BASES} documents.`);
  const base = hasBase && depth < MAX_BASES && embedded(given.item, BASE, problems);

  const own = root.entries.filter(({ key }) => fold(key) !== fold(BASE));
  const entries = own.map((entry) => renamed(entry, problems));
  // Joined here, since the reader would warn of a `services` that the user never repeated.
  const moved = entries.filter((entry, index) => entry.key === 'services' && entry !== own[index]);
  const result = moved.reduce<Item>((whole, entry) => overlay(whole, { ...root, entries: [entry] }, ''), {
    ...root,
    entries: entries.filter((entry) => !moved.includes(entry)),
  });
  return base ? overlay(withoutAliases(base, problems, depth + 1), result, '') : result;
}
