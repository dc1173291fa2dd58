// What the simulation's process is told and asked.

/** `refusing` has its port closed, `hanging` accepts and says nothing, and `failing` fails each job that would restart a unit. */
export type Condition = 'up' | 'refusing' | 'hanging' | 'failing';

export interface HostAddress {
  name: string;
  address: string;
  port: number;
  internalAddress: string;
}

/** Since the host was made, or the counts were last taken. */
export interface HostCounts {
  connections: number;
  scripts: number;
  /** Those of the scripts that may change the host. */
  writes: number;
  tunnels: number;
  /** To the Kubernetes API, through those tunnels. */
  requests: number;
  /** Scripts and tunnels, each of which is a channel that the client waits for. */
  roundTrips: number;
  kubeletStarts: number;
  reboots: number;
}

/** What a host's package manager has to bring, and what becomes of its next reboot. */
export interface Upkeep {
  packages?: number;
  needsReboot?: boolean;
  staysDown?: boolean;
}

export interface ClusterCounts {
  hosts: Record<string, HostCounts>;
  mostCordoned: number;
  /** Node names, in the order in which they were cordoned. */
  cordoned: string[];
}

export interface Commands {
  add(cluster: string, names: string[]): Promise<HostAddress[]>;
  set(cluster: string, name: string, condition: Condition): Promise<void>;
  stopUnit(cluster: string, name: string, unit: string): Promise<void>;
  setUpkeep(cluster: string, name: string, upkeep: Upkeep): Promise<void>;
  /** Has its API server give this answer for a path, whatever it holds. */
  pin(cluster: string, path: string, answer: unknown): Promise<void>;
  saveBackup(cluster: string, name: string): Promise<string>;
  takeCounts(cluster: string): Promise<ClusterCounts>;
  object(cluster: string, path: string): Promise<unknown>;
  kubeletVersions(cluster: string): Promise<Record<string, string>>;
}
