// Changes fields of a cluster.yml, in whichever spelling it has them, and keeps its comments.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  visit,
  YAMLMap,
} from 'yaml';
import { fold } from '../../spec/field-names.ts';
import { childPath, userKeyPath } from '../../spec/problem.ts';

export interface Change {
  path: string;
  /** In the original. Undefined for a field that was added. */
  line?: number;
  message: string;
}

/** One occurrence of a field. A repeated block, or a list of blocks, gives several. */
export class Field {
  constructor(
    private readonly editor: Editor,
    readonly path: string,
    private readonly parent: YAMLMap,
    private readonly pair: Pair,
  ) {}

  get name(): string {
    return String(this.pair.key);
  }

  get value(): unknown {
    return this.editor.resolve(this.pair.value);
  }

  /** Empty for null, and for a block. */
  get text(): string {
    const text = isScalar(this.value) ? String(this.value.value ?? '').trim() : '';
    return /^(~|null)$/i.test(text) ? '' : text;
  }

  get line(): number | undefined {
    const start = isScalar(this.pair.key) ? this.pair.key.range?.[0] : undefined;
    return start === undefined ? undefined : this.editor.lines.linePos(start).line;
  }

  sibling(name: string): boolean {
    return this.parent.items.some(({ key }) => fold(String(key)) === fold(name));
  }

  set(text: string, message: string): void {
    const { value } = this.pair;
    if (isScalar(value)) value.value = text;
    else this.pair.value = this.editor.document.createNode(text);
    this.note(message);
  }

  /** In a list with commas, or in a list of those. Without `by` the entry goes, and with the last one the field. */
  replaceEntry(entry: string, by: string | undefined, message: string): void {
    const { value } = this;
    const scalars = (isSeq(value) ? value.items : [value]).filter(isScalar);
    for (const scalar of scalars) {
      const entries = String(scalar.value).replace(/\n$/, '').split(',');
      scalar.value = entries.flatMap((each) => (each === entry ? (by ?? []) : each)).join(',');
    }
    if (isSeq(value)) value.items = value.items.filter((item) => !isScalar(item) || item.value !== '');
    if (scalars.every((scalar) => scalar.value === '')) this.remove(message);
    else this.note(message);
  }

  rename(name: string, message: string): void {
    if (isScalar(this.pair.key)) this.pair.key.value = name;
    this.note(message);
  }

  /** What was said about the field goes above the next one. */
  remove(message: string): void {
    const { items } = this.parent;
    const index = items.indexOf(this.pair);
    if (index < 0) return;
    items.splice(index, 1);
    const comments = this.editor.release(this.pair);
    const next = items[index]?.key;
    if (isScalar(next))
      next.commentBefore = [...comments, next.commentBefore].filter(Boolean).join('\n') || undefined;
    else this.parent.comment = [...comments, this.parent.comment].filter(Boolean).join('\n') || undefined;
    this.note(message);
  }

  private note(message: string): void {
    this.editor.changes.push({ path: this.path, line: this.line, message });
  }
}

export class Editor {
  readonly changes: Change[] = [];
  readonly document: Document;
  readonly lines = new LineCounter();

  constructor(text: string) {
    // With every scalar a string, `1.10` and `0755` are written back as they were typed.
    this.document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false, lineCounter: this.lines });
  }

  resolve(node: unknown): unknown {
    return isAlias(node) ? node.resolve(this.document) : node;
  }

  /** For a pair that leaves the document: writes out the aliases of its anchors, and returns its comments. */
  release(pair: Pair): string[] {
    const comments: string[] = [];
    const anchored = new Map<string, Node>();
    for (const part of [pair.key, pair.value].filter(isNode)) {
      visit(part, {
        Node(_, node) {
          comments.push(node.commentBefore ?? '', node.comment ?? '');
          if (node.anchor) anchored.set(node.anchor, node);
        },
      });
    }
    visit(this.document, {
      Alias(_, { source }) {
        const copy = anchored.get(source)?.clone();
        return isNode(copy) ? Object.assign(copy, { anchor: undefined, comment: undefined }) : undefined;
      },
    });
    return comments;
  }

  /** `path` has no list positions, and `*` stands for any key. */
  find(path: string): Field[] {
    const walk = (node: unknown, [name, ...rest]: string[], parent: string): Field[] => {
      const block = this.resolve(node);
      if (name === undefined) return [];
      if (isSeq(block))
        return block.items.flatMap((item, index) => walk(item, [name, ...rest], `${parent}[${index}]`));
      if (!isMap(block)) return [];
      return block.items.flatMap((pair) => {
        const key = String(pair.key);
        if (key === '<<') return walk(pair.value, [name, ...rest], parent);
        if (name !== '*' && fold(key) !== fold(name)) return [];
        const own = name === '*' ? userKeyPath(parent, key) : childPath(parent, name);
        return rest.length === 0 ? [new Field(this, own, block, pair)] : walk(pair.value, rest, own);
      });
    };
    return walk(this.document.contents, path.split('.'), '');
  }

  /** Sets a field outside any list, and makes the blocks around it. */
  set(path: string, text: string, message: string): void {
    const [found] = this.find(path);
    if (found) found.set(text, message);
    else this.add(path, text, message);
  }

  private add(path: string, text: string, message: string): void {
    const names = path.split('.');
    let block = this.document.contents;
    for (const [index, name] of names.entries()) {
      if (!isMap(block)) return;
      const isLast = index === names.length - 1;
      let pair = block.items.findLast(({ key }) => fold(String(key)) === fold(name));
      if (!pair) {
        pair = this.document.createPair(name, isLast ? text : {});
        block.items.push(pair);
      }
      if (!isLast && !isMap(this.resolve(pair.value))) {
        const comment = isNode(pair.value) ? pair.value.comment : undefined;
        pair.value = Object.assign(new YAMLMap(), { commentBefore: comment });
      }
      block = this.resolve(pair.value) as Node;
    }
    this.changes.push({ path, message });
  }

  toString(): string {
    return this.document.toString({ lineWidth: 0 });
  }
}
