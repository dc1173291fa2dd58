// Gives each node the settings of its groups, so that nothing later knows of groups.
import type { Entry, Item } from './document.ts';
import { MAX_EXPANDED_VALUES } from './limits.ts';
import { entriesFor, membersIn, merged, without } from './merge.ts';
import { error, isPrintable, type Problem, placeOf, unused, userKeyPath } from './problem.ts';
import { nodeSchema } from './schema.ts';

function sizeOf(item: Item): number {
  if (item.kind === 'text') return 1;
  const children = item.kind === 'list' ? item.items : item.entries.map((entry) => entry.item);
  return children.reduce((sum, child) => sum + sizeOf(child), 1);
}

function groupsIn(root: Item): Map<string, Entry> {
  const entries = entriesFor(root, '', 'node_groups').flatMap(({ item }) =>
    item.kind === 'map' ? item.entries : [],
  );
  const groups = new Map<string, Entry>();
  for (const entry of entries) {
    const first = groups.get(entry.key)?.item;
    // The reader merges a repeated block too, and says so.
    const item =
      first?.kind === 'map' && entry.item.kind === 'map'
        ? { ...first, entries: [...first.entries, ...entry.item.entries] }
        : entry.item;
    groups.set(entry.key, { ...entry, item });
  }
  return groups;
}

function namesIn(item: Item): string[] {
  return item.kind === 'text' ? item.text.split(',').map((name) => name.trim()) : [''];
}

export function withGroups(root: Item, problems: Problem[]): Item {
  if (root.kind !== 'map') return root;
  const groups = groupsIn(root);
  const used = new Set<Entry>();
  let room = MAX_EXPANDED_VALUES;

  const settingsOf = (reference: Item, path: string): Item[] =>
    namesIn(reference).flatMap((name) => {
      const group = groups.get(name);
      const report = (message: string): [] => {
        problems.push({ ...error(path, message), ...placeOf(reference) });
        return [];
      };
      if (!group)
        return report(`node_groups has no group ${isPrintable(name) ? `"${name}"` : 'of this name'}.`);
      used.add(group);
      if (room < 0) return [];
      room -= sizeOf(group.item);
      if (room < 0)
        return report(`The groups give the nodes more than ${MAX_EXPANDED_VALUES} values in all.`);
      return group.item.kind === 'map' ? [group.item] : [];
    });

  const complete = (node: Item, index: number): Item => {
    const given = entriesFor(node, 'nodes', 'groups');
    const layers = given.flatMap(membersIn).flatMap((name) => settingsOf(name, `nodes[${index}].groups`));
    return [...layers, without(node, given)].reduce((below, above) =>
      merged(below, above, { schema: nodeSchema, field: 'nodes', joinsLists: true, problems }),
    );
  };

  const lists = entriesFor(root, '', 'nodes');
  const entries = root.entries.map((entry) =>
    lists.includes(entry) && entry.item.kind === 'list'
      ? { ...entry, item: { ...entry.item, items: entry.item.items.map(complete) } }
      : entry,
  );
  for (const group of groups.values()) {
    // A file that many specs extend has groups that only some of them use.
    if (!used.has(group) && group.file === undefined)
      problems.push({
        ...unused(userKeyPath('node_groups', group.key), 'no node is in it'),
        ...placeOf(group),
      });
  }
  return { ...root, entries };
}

/** A mistake in a group would otherwise be reported again for each of its nodes. */
export function withoutEchoes(problems: Problem[]): Problem[] {
  const said = new Set<string>();
  return problems.filter(({ path, file, line, message }) => {
    const key = JSON.stringify([file, line, message]);
    return !/^(nodes\[|node_groups\.)/.test(path) || (!said.has(key) && said.add(key));
  });
}
