import type { BenchHome } from '../simulation/home.ts';
import type { HostCounts } from '../simulation/protocol.ts';
import type { Simulation } from '../simulation/simulation.ts';
import { largestPayload } from './history.ts';
import { combined, type Usage } from './meter.ts';
import type { Placement } from './placement.ts';

/** Long names make the largest payloads and items. */
const DOMAIN = 'rack-07.hall-2.frankfurt.datacenter.example.com';

/** In this order, on one cluster. */
export const OPERATIONS = {
  create: { kubernetes_version: 'v1.32.9' },
  upgrade: { kubernetes_version: 'v1.33.4' },
  'upgrade-singly': { kubernetes_version: 'v1.34.3', upgrade_strategy: { max_unavailable_worker: 1 } },
};
export type Operation = keyof typeof OPERATIONS;

export interface Figures extends Usage {
  events: number;
  payloadBytes: number;
  /** To all hosts together. */
  connections: number;
  roundTrips: number;
  scripts: number;
  mostCordoned: number;
  seconds: number;
  steps: Record<string, Usage & { calls: number }>;
}

export interface Stage {
  simulation: Simulation;
  home: BenchHome;
  placement: Placement;
}

function byName(calls: [string, Usage][]): Figures['steps'] {
  const entries = [...new Set(calls.map(([name]) => name))].map((wanted) => {
    const usages = calls.flatMap(([name, usage]) => (name === wanted ? [usage] : []));
    return [wanted, { ...combined(usages), calls: usages.length }];
  });
  return Object.fromEntries(entries);
}

/** Makes hosts for a cluster, and returns what runs and measures an operation on them. */
export async function openTrial(
  { simulation, home, placement }: Stage,
  cluster: string,
  nodes: number,
): Promise<(operation: Operation) => Promise<Figures>> {
  const base = await simulation.addCluster(cluster, { nodes, domain: DOMAIN });
  const { engine } = home.runtime;
  return async (operation) => {
    const spec = { ...base, ...OPERATIONS[operation] };
    const started = performance.now();
    let arn = '';
    const calls = await placement.measure(async () => {
      arn = (await home.succeeded(home.client.apply(cluster, { spec }))).executionArn;
    });
    const seconds = (performance.now() - started) / 1000;

    const versions = Object.values(await simulation.kubeletVersions(cluster));
    const done = versions.filter((version) => version === spec.kubernetes_version).length;
    if (done !== nodes) throw new Error(`Only ${done} of ${nodes} kubelets run ${spec.kubernetes_version}.`);

    const { hosts, mostCordoned } = await simulation.takeCounts(cluster);
    const total = (name: keyof HostCounts): number =>
      Object.values(hosts).reduce((sum, counts) => sum + counts[name], 0);
    const history = engine.history(arn);
    return {
      ...combined(calls.map(([, usage]) => usage)),
      events: history.length,
      payloadBytes: largestPayload(history, engine.definitionOf(arn)),
      connections: total('connections'),
      roundTrips: total('roundTrips'),
      scripts: total('scripts'),
      mostCordoned,
      seconds,
      steps: byName(calls),
    };
  };
}
