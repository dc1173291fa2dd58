import { randomUUID } from 'node:crypto';
import { SimulatedBackups } from './backups.ts';
import type { SimulatedKubernetes } from './kubernetes.ts';
import type { Condition, HostCounts, Upkeep } from './protocol.ts';

export function noCounts(): HostCounts {
  return {
    connections: 0,
    scripts: 0,
    writes: 0,
    tunnels: 0,
    requests: 0,
    roundTrips: 0,
    kubeletStarts: 0,
    reboots: 0,
  };
}

/** All the state of one simulated host. */
export class Machine {
  condition: Condition = 'up';
  counts = noCounts();
  owner?: string;
  /** Epoch, generation, tenure and revision. */
  marks = [0, 0, 0, 0];
  /** Of the cluster's state. */
  copy?: string;
  hasEtcdData = false;
  kubeletStartedAt = 0;
  bootId = randomUUID();
  upkeep: Upkeep = {};
  /** Digests by folder. */
  readonly artifacts = new Map<string, string>();
  /** Only the files that the simulation reads keep their content. */
  readonly files = new Map<string, { mode: string; digest: string; content?: string }>();
  /** Whether each is active. */
  readonly units = new Map<string, boolean>();
  readonly owed = new Set<string>();
  /** The datagrams that have arrived, while it listens for a port check. */
  heard?: string[];
  readonly backups: SimulatedBackups;

  constructor(
    readonly name: string,
    readonly internalAddress: string,
    readonly kubernetes: SimulatedKubernetes,
    /** The machines of its cluster, by internal address. */
    readonly network: Map<string, Machine>,
  ) {
    this.backups = new SimulatedBackups(name);
    network.set(internalAddress, this);
  }

  /** It is over at once. One that stays down never starts its kubelet again. */
  reboot(): void {
    this.counts.reboots++;
    this.bootId = randomUUID();
    if (this.upkeep.staysDown) this.stopUnit('kubelet');
    else this.kubernetes.report(this.name, this.kubernetes.kubeletVersions.get(this.name), this.bootId);
    this.upkeep = {};
  }

  stopUnit(unit: string): void {
    this.units.set(unit, false);
    if (unit === 'kubelet') this.kubernetes.report(this.name);
  }
}
