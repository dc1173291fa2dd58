import { setTimeout as sleep } from 'node:timers/promises';
import { type Services, Store } from '../../functions/runtime/services.ts';
import { stateMachineArn } from '../../infra/embedded/interpreter/arns.ts';
import type { Event } from '../../infra/embedded/interpreter/history.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { BenchHome } from '../simulation/home.ts';
import { Simulation } from '../simulation/simulation.ts';

export const HOSTS = ['c1', 'c2', 'c3', 'w1', 'w2'];
export const TICK_SECONDS = 300;

export interface Tick {
  history: readonly Event[];
  definition: unknown;
  /** By cluster. */
  verdicts: Record<string, string>;
}

export function clusterName(number: number): string {
  return `simulated-site-${String(number).padStart(4, '0')}`;
}

/** A home, and simulated hosts for its clusters. */
export class FleetStage {
  readonly simulation = new Simulation();
  readonly services: Services;
  readonly store: Store;

  private constructor(readonly home: BenchHome) {
    this.services = home.runtime.services;
    this.store = new Store(this.services);
  }

  static async open(): Promise<FleetStage> {
    return new FleetStage(await BenchHome.open());
  }

  /** Makes fresh hosts. */
  specOf(name: string): Promise<Record<string, unknown>> {
    return this.simulation.addCluster(name, { nodes: HOSTS.length });
  }

  async idle(): Promise<void> {
    while (this.home.runtime.engine.activeCount > 0) await sleep(20);
  }

  /** Stands in for the passing of time. */
  async reschedule(nextCheckOf: (cluster: Cluster, position: number) => number): Promise<void> {
    for (const [position, cluster] of (await this.store.clusters.all()).entries()) {
      const isStored = await this.store.clusters.updateIfIdle(cluster, {
        nextCheckAt: nextCheckOf(cluster, position),
      });
      if (!isStored) throw new Error(`${cluster.name} is not idle.`);
    }
  }

  /** One execution of the schedule's machine. */
  async tick(): Promise<Tick> {
    const { engine } = this.home.runtime;
    const { log } = this.services;
    const verdicts: Tick['verdicts'] = {};
    this.services.log = (message, fields) => {
      if (message === 'Cluster checked') verdicts[String(fields.cluster)] = String(fields.verdict);
      log(message, fields);
    };
    const { executionArn } = engine.start(stateMachineArn('reconcile'));
    await this.idle();
    this.services.log = log;
    const { status } = engine.describe(executionArn);
    if (status !== 'SUCCEEDED') throw new Error(`The tick ended as ${status}.`);
    return { history: engine.history(executionArn), definition: engine.definitionOf(executionArn), verdicts };
  }

  async close(): Promise<void> {
    await this.home.close();
    await this.simulation.close();
  }
}
