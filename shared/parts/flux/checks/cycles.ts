/** One cycle, from a name back to itself, or undefined. Names that are not keys lead nowhere. */
export function findCycle(dependencies: ReadonlyMap<string, string[]>): string[] | undefined {
  // What is left once all that can be ordered is taken away lies on a cycle, or leads to one.
  const left = new Set(dependencies.keys());
  const nextOf = (name: string): string | undefined =>
    dependencies.get(name)?.find((other) => left.has(other));
  for (let size = -1; size !== left.size; ) {
    size = left.size;
    for (const name of left) if (nextOf(name) === undefined) left.delete(name);
  }
  const trail: string[] = [];
  for (let [name]: (string | undefined)[] = [...left]; name !== undefined; name = nextOf(name)) {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name];
    trail.push(name);
  }
  return undefined;
}
