import type { Page } from '../../shared/contract/requests.ts';

/** A page of what is at hand. Its `next` is the key of an item that is shown, and so gives away no other. */
export function pageOf<Item>(
  items: Item[],
  { after = '', limit }: { after?: string; limit: number },
  keyOf: (item: Item) => string,
): Page<Item> {
  const rest = items.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const last = rest.length > limit ? rest[limit - 1] : undefined;
  return { items: rest.slice(0, limit), next: last && keyOf(last) };
}

export function byName({ name }: { name: string }): string {
  return name;
}
