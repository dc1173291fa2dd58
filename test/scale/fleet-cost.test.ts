// On simulated hosts. `npm run bench -- cost` counts the same for 100 clusters, and adds Lambda's time.
import { beforeAll, describe, expect, it } from 'vitest';
import { measureIdleFleet, type Period } from '../../bench/cost/idle.ts';
import { dollarsFor, ITEMS, monthlyShare } from '../../bench/cost/prices.ts';
import { FleetStage } from '../../bench/fleet/stage.ts';

let period: Period;

beforeAll(async () => {
  const stage = await FleetStage.open();
  period = await measureIdleFleet(stage, 1).finally(() => stage.close());
});

describe('an idle cluster of five nodes, in 15 minutes', () => {
  it('is billed for one request, three reads and one write for each heartbeat', () => {
    expect(period.heartbeats).toMatchObject({
      apiRequests: 5,
      invocations: 5,
      readUnits: 15,
      writeUnits: 5,
      kmsCalls: 0,
      transitions: 0,
    });
  });

  it('is billed for three ticks and one check, and for no event or metric', () => {
    expect(period.checks).toMatchObject({
      transitions: 13,
      invocations: 4,
      writeUnits: 6,
      blobRequests: 0,
      events: 0,
    });
    expect(period.checks.kmsCalls).toBeLessThanOrEqual(3);
    expect(period.checks.readUnits).toBeLessThanOrEqual(48);
    expect(period.metricLines).toBe(0);
  });

  it("costs under $0.18 a month, apart from Lambda's time and the transitions that a fleet shares", () => {
    const month = monthlyShare(1, period.checks, period.heartbeats);
    const items = ITEMS.filter((item) => item !== 'gbSeconds' && item !== 'transitions');

    expect(month.sentBytes).toBeGreaterThan(0);
    expect(dollarsFor(month, items)).toBeLessThan(0.18);
  });
});
