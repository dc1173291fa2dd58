import { DEFAULT_CHECK_SECONDS } from '../../shared/model/schedule.ts';

const GB = 2 ** 30;
const PERIODS_IN_A_MONTH = (30 * 24 * 60 * 60) / DEFAULT_CHECK_SECONDS;

/** What AWS bills for, with its title and its list price in dollars, in us-east-1 and with no free tier. */
export const PRICES = {
  apiRequests: ['API Gateway requests', 3.5e-6],
  invocations: ['Lambda requests', 0.2e-6],
  gbSeconds: ['Lambda GB-seconds, on Arm', 0.0000133334],
  transitions: ['State transitions', 0.025e-3],
  readUnits: ['DynamoDB read units', 0.125e-6],
  writeUnits: ['DynamoDB write units', 0.625e-6],
  kmsCalls: ['KMS requests', 0.03e-4],
  blobRequests: ['S3 requests', 0.005e-3],
  events: ['EventBridge events', 1e-6],
  // Taken in, and then kept for three months as if it did not compress.
  logBytes: ['Log bytes', (0.5 + 3 * 0.03) / GB],
  sentBytes: ['Bytes sent to hosts', 0.09 / GB],
} satisfies Record<string, [string, number]>;

export type Item = keyof typeof PRICES;
export type Counts = Record<Item, number>;

export const ITEMS = Object.keys(PRICES) as Item[];

export function countsFrom(countOf: (item: Item) => number): Counts {
  return Object.fromEntries(ITEMS.map((item) => [item, countOf(item)])) as Counts;
}

/** One cluster's share in 30 days, of what its fleet uses from one check to the next. */
export function monthlyShare(clusters: number, ...used: Counts[]): Counts {
  return countsFrom(
    (item) => (used.reduce((sum, each) => sum + each[item], 0) * PERIODS_IN_A_MONTH) / clusters,
  );
}

export function dollarsFor(counts: Counts, items: Item[] = ITEMS): number {
  return items.reduce((sum, item) => sum + counts[item] * PRICES[item][1], 0);
}
