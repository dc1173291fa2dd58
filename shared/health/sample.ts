/** All of a short list. Of a long one, a stretch that starts anywhere, so that each item has its turn in time. */
export function sampleOf<Item>(items: Item[], size: number): Item[] {
  const start = Math.floor(Math.random() * items.length);
  return items.length <= size ? items : [...items.slice(start), ...items.slice(0, start)].slice(0, size);
}
