// Clusters on simulated hosts. This tests Keelson's steps, and neither its shell scripts nor Kubernetes.
import { afterAll, beforeAll, expect } from 'vitest';
import { FleetStage } from '../../bench/fleet/stage.ts';
import { eventually } from './lab.ts';

export const FROM = 'v1.35.2';

/** The tests of a file share a home, and keep apart by the label `test`. */
export function simulatedFleet() {
  const fleet = {
    specs: {},
    async build(name, fields = {}, shape = { nodes: 1, servers: 1 }) {
      const spec = await fleet.simulation.addCluster(name, shape);
      fleet.specs[name] = {
        ...spec,
        kubernetes_version: FROM,
        labels: { test: name.split('-')[0] },
        ...fields,
      };
      await fleet.up(name);
    },
    up: (name, fields = {}) =>
      fleet.home.succeeded(fleet.client.apply(name, { spec: { ...fleet.specs[name], ...fields } })),
    versionOf: async (name) => (await fleet.simulation.kubeletVersions(name)).c1,
    /** Waits until it is in this state with no run under way. */
    reaches: (id, state) =>
      eventually(async () => {
        const rollout = await fleet.client.rollouts.get(id);
        const targets = rollout.waves.flat();
        expect(
          [rollout.state, targets.filter((target) => target.state === 'Running')],
          JSON.stringify(rollout),
        ).toEqual([state, []]);
        return { ...rollout, of: Object.fromEntries(targets.map((target) => [target.cluster, target])) };
      }),
  };
  beforeAll(async () => {
    const stage = await FleetStage.open();
    Object.assign(fleet, {
      stage,
      home: stage.home,
      client: stage.home.client,
      simulation: stage.simulation,
    });
  });
  afterAll(() => fleet.stage.close());
  return fleet;
}
