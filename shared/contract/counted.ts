/** `1 node`, `2 nodes`. Where an "s" is not all that changes, give both forms: `'node is', 'nodes are'`. */
export function counted(count: number, one: string, other = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : other}`;
}
