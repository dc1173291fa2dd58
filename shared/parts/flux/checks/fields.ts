// Rules between the fields of one block.
import { childPath, error, type Finding, type WasRejected, warning } from '../../../spec/problem.ts';

/** A field whose value was rejected counts as given, so that one mistake makes one problem. */
export class Block<Fields extends object> {
  constructor(
    readonly path: string,
    readonly fields: Fields,
    private readonly wasRejected: WasRejected,
  ) {}

  child<Child extends object>(name: string, fields: Child): Block<Child> {
    return new Block(this.pathOf(name), fields, this.wasRejected);
  }

  pathOf(name: string): string {
    return childPath(this.path, name);
  }

  given(...names: (keyof Fields & string)[]): string[] {
    return names.filter(
      (name) =>
        (this.fields[name] !== undefined && this.fields[name] !== false) ||
        this.wasRejected(this.pathOf(name)),
    );
  }

  has(name: keyof Fields & string): boolean {
    return this.given(name).length > 0;
  }

  together(first: keyof Fields & string, second: keyof Fields & string): Finding[] {
    if (this.has(first) === this.has(second)) return [];
    return [
      error(
        this.pathOf(this.has(first) ? second : first),
        `"${first}" and "${second}" go together. Give both.`,
      ),
    ];
  }

  atMostOne(...names: (keyof Fields & string)[]): Finding[] {
    const [first, ...others] = this.given(...names);
    return others.map((name) => error(this.pathOf(name), `Cannot be combined with "${first}". Keep one.`));
  }

  refuse(names: (keyof Fields & string)[], message: string): Finding[] {
    return this.given(...names).map((name) => error(this.pathOf(name), message));
  }

  unused(names: (keyof Fields & string)[], reason: string): Finding[] {
    return this.given(...names).map((name) => warning(this.pathOf(name), `Has no effect, since ${reason}.`));
  }
}
