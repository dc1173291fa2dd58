// How the table's items lie among the records.

import type { Records } from './records.ts';
import { FILES_PARTITION } from './register.ts';

export interface Attribute {
  S?: string;
  N?: string;
  M?: Item;
  L?: Attribute[];
}

/** As DynamoDB's protocol writes it. */
export type Item = Record<string, Attribute | undefined>;

/** dynalite's key is a hash, the partition key and the sort key, each with a slash after it and none in it. */
export function splitKey(key: string): [partition: string, key: string] {
  const end = key.indexOf('/', key.indexOf('/') + 1) + 1;
  return [key.slice(0, end), key.slice(end)];
}

/** The attribute that is the table's TTL on AWS. */
export function expiryOf(item: Item): number {
  return Number(item.expires?.N ?? 0);
}

export function itemPartitions(records: Records): string[] {
  return records.partitions().filter((partition) => partition !== FILES_PARTITION);
}
