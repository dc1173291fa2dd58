import { expect } from 'vitest';
import type { Figures } from '../../bench/large-cluster/trial.ts';

export const MAX_EVENTS = 20_000;
export const MAX_PAYLOAD_BYTES = 128 * 1024;
const MAX_ITEM_BYTES = 400 * 1024;

/** For a run on this many simulated hosts, three of which are servers. */
export function expectWithinLimits(figures: Figures, nodes: number): void {
  expect(figures.events).toBeLessThan(MAX_EVENTS);
  expect(figures.payloadBytes).toBeLessThan(MAX_PAYLOAD_BYTES);
  expect(figures.itemBytes).toBeLessThan(MAX_ITEM_BYTES);
  // One each to inspect it, check its ports or reach the API, prepare it, provision it and prove its health.
  expect(figures.connections).toBeLessThan(5 * nodes + 100);
  // The check of ports takes two. The margin is too small to hide one more on each of a dozen hosts.
  expect(figures.scripts).toBeLessThan(6.1 * nodes + 25);
  // The rest are tunnels to the API, of which a step opens more when its requests overlap.
  expect(figures.roundTrips).toBeLessThan(10 * nodes + 50);
}
