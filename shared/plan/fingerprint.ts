import { sha256 } from '../base/digest.ts';

function withSortedKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The same for a value and for its stored copy, whose keys a schema may have put in another order. */
export function fingerprint(value: unknown): string {
  return sha256(JSON.stringify([value], withSortedKeys));
}
