import { present } from '../../functions/runtime/services.ts';
import { largestPayload } from '../large-cluster/history.ts';
import { Meter, type Usage } from '../large-cluster/meter.ts';
import { clusterName, type FleetStage, HOSTS } from './stage.ts';

/** Two clusters are built. Each of the others is one more record of one of them, with its own name and schedule. */
const [TROUBLED, SOUND] = [clusterName(0), clusterName(1)];

/** These hosts hang, in one of every so many clusters. */
export interface Outage {
  hosts: string[];
  every: number;
}

export interface TickFigures extends Usage {
  seconds: number;
  events: number;
  payloadBytes: number;
  connections: number;
  healthy: number;
  unhealthy: number;
  /** Clusters that were not checked, or whose verdict does not match their hosts. */
  misjudged: number;
}

export class SimulatedFleet {
  private readonly meter: Meter;

  private constructor(
    private readonly stage: FleetStage,
    private readonly names: string[],
  ) {
    this.meter = new Meter(stage.services);
  }

  static async build(stage: FleetStage, clusters: number): Promise<SimulatedFleet> {
    const { home } = stage;
    const up = async (name: string): Promise<unknown> =>
      home.succeeded(home.client.apply(name, { spec: await stage.specOf(name) }));
    await Promise.all([TROUBLED, SOUND].map(up));
    await stage.idle();
    return new SimulatedFleet(
      stage,
      Array.from({ length: clusters }, (_, number) => clusterName(number)),
    );
  }

  /** The worst tick: every cluster is due at once. */
  async measure(outage: Outage): Promise<TickFigures> {
    const { stage, names, meter } = this;
    await this.arrange(outage);
    await this.takeConnections();

    const startedAt = performance.now();
    meter.start();
    const { history, definition, verdicts } = await stage.tick();
    const usage = meter.stop();
    const seconds = (performance.now() - startedAt) / 1000;

    const countOf = (verdict: string): number => names.filter((name) => verdicts[name] === verdict).length;
    const isMisjudged = (name: string, number: number): boolean =>
      verdicts[name] !== (number % outage.every === 0 && outage.hosts.length > 0 ? 'unhealthy' : 'healthy');
    return {
      ...usage,
      seconds,
      events: history.length,
      payloadBytes: largestPayload(history, definition),
      connections: await this.takeConnections(),
      healthy: countOf('healthy'),
      unhealthy: countOf('unhealthy'),
      misjudged: names.filter(isMisjudged).length,
    };
  }

  private async arrange({ hosts, every }: Outage): Promise<void> {
    const { simulation, store } = this.stage;
    for (const host of HOSTS) await simulation.set(TROUBLED, host, hosts.includes(host) ? 'hanging' : 'up');
    const stored = new Map((await store.clusters.all()).map((cluster) => [cluster.name, cluster]));
    for (const [number, name] of this.names.entries()) {
      const original = present(stored.get(number % every === 0 ? TROUBLED : SOUND), 'The built cluster');
      await store.clusters.replace(stored.get(name), { ...original, name, nextCheckAt: 0 });
    }
  }

  private async takeConnections(): Promise<number> {
    const counts = await Promise.all([TROUBLED, SOUND].map((name) => this.stage.simulation.takeCounts(name)));
    return counts
      .flatMap(({ hosts }) => Object.values(hosts))
      .reduce((sum, host) => sum + host.connections, 0);
  }
}
