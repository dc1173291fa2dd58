// On simulated hosts, or on none. `npm run bench -- fleet` measures a whole tick at full size, with its time and memory.
import { setImmediate } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { SimulatedFleet } from '../../bench/fleet/fleet.ts';
import { clusterName, FleetStage } from '../../bench/fleet/stage.ts';
import { largestPayload } from '../../bench/large-cluster/history.ts';
import { blankCluster, type Cluster } from '../../shared/model/cluster.ts';
import { Clusters } from '../../shared/store/clusters.ts';
import { STEP_HANDLERS } from '../../workflows/workflows.ts';

let stage: FleetStage;

beforeAll(async () => {
  stage = await FleetStage.open();
});
afterEach(() => void vi.restoreAllMocks());
afterAll(() => stage.close());

/** Due clusters, with the longest of names, whose checks end at their first write. */
function pretendDue(count: number, nodeCount: number): { mostAtOnce: number } {
  const built = { generation: 1, appliedGeneration: 1, nodeCount };
  const clusterOf = (name: string): Cluster => ({ ...blankCluster(name), ...built });
  const names = Array.from({ length: count }, (_, number) => clusterName(number).padEnd(63, 'x'));
  const seen = { atOnce: 0, mostAtOnce: 0 };
  vi.spyOn(Clusters.prototype, 'all').mockResolvedValue(names.map(clusterOf));
  vi.spyOn(Clusters.prototype, 'get').mockImplementation(async (name) => clusterOf(name));
  vi.spyOn(Clusters.prototype, 'updateIfIdle').mockImplementation(async () => {
    seen.mostAtOnce = Math.max(seen.mostAtOnce, ++seen.atOnce);
    await setImmediate();
    seen.atOnce--;
    return false;
  });
  return seen;
}

describe('a tick', () => {
  it.each([
    { due: 1000, checked: 1000, events: 800 },
    { due: 5000, checked: 1500, events: 1200 },
  ])('takes $checked of $due due clusters, within the limits on history and payload', async (expected) => {
    pretendDue(expected.due, 5);

    const { history, definition, verdicts } = await stage.tick();

    expect(Object.keys(verdicts)).toHaveLength(expected.checked);
    expect(history.length).toBeLessThan(expected.events);
    expect(largestPayload(history, definition)).toBeLessThan(128 * 1024);
  });

  it('checks each cluster over one connection to each host', async () => {
    const fleet = await SimulatedFleet.build(stage, 3);

    const figures = await fleet.measure({ hosts: [], every: 20 });

    expect(figures).toMatchObject({ healthy: 3, misjudged: 0, connections: 15 });
    expect(figures.itemBytes).toBeLessThan(32 * 1024);
  });
});

describe('one process', () => {
  it.each([
    { clusters: 400, nodes: 5, atOnce: 41 },
    { clusters: 400, nodes: 1000, atOnce: 10 },
    { clusters: 10, nodes: 1000, atOnce: 10 },
  ])('checks $atOnce of $clusters clusters of $nodes nodes at once', async ({ clusters, nodes, atOnce }) => {
    const seen = pretendDue(clusters, nodes);
    const names = (await stage.store.clusters.all()).map(({ name }) => name);

    const output = await STEP_HANDLERS['check-clusters']({ clusters: names }, stage.services);

    expect(output).toEqual({ summary: `${clusters} skipped` });
    expect(seen.mostAtOnce).toBe(atOnce);
  });

  it('goes on after more checks have failed than it runs at once', async () => {
    pretendDue(100, 5);
    vi.spyOn(Clusters.prototype, 'updateIfIdle').mockRejectedValue(new Error('The table is away.'));

    expect(Object.values((await stage.tick()).verdicts)).toEqual(Array(100).fill('failed'));
  });
});
