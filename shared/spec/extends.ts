// Puts the files that a spec extends under it.
import { normalize } from 'node:path/posix';
import { messageOf } from '../base/errors.ts';
import { filePath } from './access-values.ts';
import { withoutAliases } from './aliases.ts';
import { type Item, movedTo, readDocument } from './document.ts';
import { MAX_BASE_FILES } from './limits.ts';
import { besideItsFile } from './local-paths.ts';
import { entriesFor, membersIn, merged, without } from './merge.ts';
import { error, type Problem, placeOf } from './problem.ts';
import { fieldsSchema } from './schema.ts';

/** Given a path from the spec's folder. It throws an Error whose message is shown to the user. */
export type BaseReader = (path: string) => string;

function readsNoFiles(): never {
  throw new Error('Only a spec that is read from a file can extend others. Send them merged.');
}

class Layers {
  /** Lowest first. A file that several extend is there once, under them all. */
  readonly found: Item[] = [];
  isWhole = true;
  private readonly seen = new Set<string>();

  constructor(
    private readonly read: BaseReader,
    private readonly problems: Problem[],
  ) {}

  add(root: Item, chain: string[]): void {
    const given = entriesFor(root, '', 'extends');
    for (const name of given.flatMap(membersIn)) {
      try {
        this.follow(name, chain);
      } catch (cause) {
        this.isWhole = false;
        this.problems.push({ ...error('extends', messageOf(cause)), ...placeOf(name) });
      }
    }
    this.found.push(without(root, given));
  }

  private follow(name: Item, chain: string[]): void {
    const path = name.kind === 'text' ? filePath.safeParse(name.text).data : undefined;
    if (!path) throw new Error('Must be a list of the paths of files, such as [../base.yml].');
    const file = normalize(besideItsFile(path, name));
    if (chain.includes(file))
      throw new Error(`These files extend each other: ${[...chain, file].join(', ')}.`);
    if (this.seen.has(file)) return;
    if (this.seen.add(file).size > MAX_BASE_FILES)
      throw new Error(`A spec may extend at most ${MAX_BASE_FILES} files in all.`);

    const { root, problems } = readDocument(this.read(file));
    const base = root && withoutAliases(root, problems);
    this.problems.push(...problems.map((problem) => ({ ...problem, file })));
    if (!base) this.isWhole = false;
    else
      this.add(
        movedTo(base, ({ line }) => ({ line, file })),
        [...chain, file],
      );
  }
}

/** Undefined if a base could not be read, since half of a spec would have problems that the whole has not. */
export function withBases(
  root: Item,
  problems: Problem[],
  read: BaseReader = readsNoFiles,
): Item | undefined {
  const layers = new Layers(read, problems);
  layers.add(root, []);
  if (!layers.isWhole) return undefined;
  return layers.found.reduce((below, above) =>
    merged(below, above, { schema: fieldsSchema, field: '', problems }),
  );
}
