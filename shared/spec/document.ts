// Turns YAML or JSON text into a tree that keeps lines, repeated keys, and scalars as they were typed.

import { isAlias, isMap, isScalar, type LineCounter, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import {
  MAX_DEPTH,
  MAX_EXPANDED_CHARACTERS,
  MAX_EXPANDED_VALUES,
  TOO_DEEP,
  TOO_MANY_VALUES,
} from './limits.ts';
import { error, type Place, type Problem } from './problem.ts';
import { DocumentError, parseYaml, QUOTE_IT } from './syntax.ts';

export interface Entry extends Place {
  key: string;
  item: Item;
  /** Came through a `<<` merge key, so the map's own entry wins. */
  inherited?: boolean;
}

export type Item = Place & { aliased?: boolean } & (
    | { kind: 'text'; text: string; style?: Scalar.Type }
    | { kind: 'list'; items: Item[] }
    | { kind: 'map'; entries: Entry[] }
  );

/** Null, an empty string, or a collection of nothing else. */
export function isBlank(item: Item): boolean {
  if (item.kind === 'text') return item.text.trim() === '';
  return item.kind === 'list'
    ? item.items.every(isBlank)
    : item.entries.every((entry) => isBlank(entry.item));
}

/** A copy in which everything has another place. */
export function movedTo(item: Item, move: (place: Place) => Place): Item {
  const place = move(item);
  if (item.kind === 'text') return { ...item, ...place };
  if (item.kind === 'list')
    return { ...item, ...place, items: item.items.map((each) => movedTo(each, move)) };
  const entries = item.entries.map((entry) => ({
    ...entry,
    ...move(entry),
    item: movedTo(entry.item, move),
  }));
  return { ...item, ...place, entries };
}

const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge)$/;

interface Size {
  values: number;
  characters: number;
}

class TreeBuilder {
  private readonly anchors = new Map<string, { item: Item } & Size>();
  private readonly size: Size = { values: 0, characters: 0 };
  private readonly lines: LineCounter;
  private readonly problems: Problem[];

  constructor(lines: LineCounter, problems: Problem[]) {
    this.lines = lines;
    this.problems = problems;
  }

  build(node: ParsedNode | null, parentLine: number, depth: number): Item {
    if (!node) return { kind: 'text', text: '', line: parentLine };
    const { line } = this.lines.linePos(node.range[0]);
    if (depth > MAX_DEPTH) throw new DocumentError(line, TOO_DEEP);
    if (isAlias(node)) return this.follow(node.source, line);
    if (node.tag && !STANDARD_TAG.test(node.tag))
      this.report(line, `YAML tags are not supported. ${QUOTE_IT}`);

    const before = { ...this.size };
    let item: Item;
    if (isScalar(node)) item = { kind: 'text', text: this.textOf(node, line), style: node.type, line };
    else if (isMap(node)) item = { kind: 'map', entries: this.entriesOf(node, line, depth), line };
    else item = { kind: 'list', items: node.items.map((child) => this.build(child, line, depth + 1)), line };
    this.grow({ values: 1, characters: item.kind === 'text' ? item.text.length : 0 }, line);

    if (node.anchor) {
      const values = this.size.values - before.values;
      this.anchors.set(node.anchor, { item, values, characters: this.size.characters - before.characters });
    }
    return item;
  }

  private follow(name: string, line: number): Item {
    const anchor = this.anchors.get(name);
    if (!anchor)
      throw new DocumentError(line, `"*" starts an alias, but no anchor above has this name. ${QUOTE_IT}`);
    this.grow(anchor, line);
    anchor.item.aliased = true;
    return anchor.item;
  }

  private textOf(node: Scalar.Parsed, line: number): string {
    if (node.value === null) return '';
    if (node.source.includes('\ufffd')) this.report(line, 'This line is not UTF-8. Save the file as UTF-8.');
    if (node.type === 'PLAIN' && /^[“”‘’„]/.test(node.source)) {
      this.report(line, 'YAML does not read typographic quotes as quotes. Use " or \'.');
    }
    const spansLines = this.lines.linePos(node.range[1]).line > line;
    if (node.type === 'PLAIN' && spansLines && node.source.includes(' - ')) {
      this.report(line + 1, 'This "-" is indented too far, so YAML joins it to the entry above.');
    }
    return node.source;
  }

  private entriesOf(node: YAMLMap.Parsed, mapLine: number, depth: number): Entry[] {
    const own: Entry[] = [];
    const inherited = new Map<string, Entry>();
    for (const pair of node.items) {
      const key = this.build(pair.key, mapLine, depth + 1);
      const item = this.build(pair.value, key.line, depth + 1);
      if (key.kind !== 'text') {
        this.report(key.line, 'A key must be a name. Fill in a {{ placeholder }}, or put it in quotes.');
      } else if (key.text === '') {
        this.report(key.line, 'Not valid YAML for a spec: the name before the colon is missing.');
      } else if (key.text !== '<<') {
        own.push({ key: key.text, line: key.line, item });
      } else {
        for (const source of item.kind === 'list' ? item.items : [item]) {
          if (source.kind !== 'map')
            throw new DocumentError(key.line, '"<<" merges maps only, as in "<<: *defaults".');
          for (const entry of source.entries) {
            if (!inherited.has(entry.key)) inherited.set(entry.key, { ...entry, inherited: true });
          }
        }
      }
    }
    for (const { key } of own) inherited.delete(key);
    return [...own, ...inherited.values()];
  }

  private grow(by: Size, line: number): void {
    this.size.values += by.values;
    this.size.characters += by.characters;
    if (this.size.values > MAX_EXPANDED_VALUES || this.size.characters > MAX_EXPANDED_CHARACTERS) {
      throw new DocumentError(line, TOO_MANY_VALUES);
    }
  }

  private report(line: number, message: string): void {
    this.problems.push({ ...error('', message), line });
  }
}

function readRoot(source: string, problems: Problem[]): Item {
  const { documents, lines } = parseYaml(source);
  const builder = new TreeBuilder(lines, problems);
  const roots = documents.map(({ contents }) => builder.build(contents, 1, 0));
  const [root, second] = roots.filter((item) => item.kind !== 'text' || item.text !== '');
  if (!root) throw new DocumentError(1, 'The spec is empty. Run "keelson init" to write one.');
  if (second) {
    const message =
      'A second YAML document starts here, but a spec is one. Remove the "---" or split the file.';
    problems.push({ ...error('', message), line: second.line });
  }
  if (root.kind !== 'map') throw new DocumentError(root.line, 'A spec is a map of fields, such as "nodes:".');
  return root;
}

/** `root` is absent when the text cannot be read at all. */
export function readDocument(text: string): { root?: Item; problems: Problem[] } {
  const problems: Problem[] = [];
  try {
    return { root: readRoot(text, problems), problems };
  } catch (cause) {
    if (!(cause instanceof DocumentError)) throw cause;
    return { problems: [...problems, { ...error('', cause.message), line: cause.line }] };
  }
}
