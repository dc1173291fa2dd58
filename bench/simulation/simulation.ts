// Simulated hosts: the ssh2 library's server, which answers Keelson's scripts from memory. Nothing here runs a shell,
// sshd or Kubernetes, so nothing here tests them. It needs Linux, where all of 127.0.0.0/8 is loopback.

import { buildSync } from 'esbuild';
import type { Role } from '../../shared/spec/schema.ts';
import { Child } from './child.ts';
import { newSshKey } from './keys.ts';
import type { ClusterCounts, Commands, Condition, Upkeep } from './protocol.ts';

export interface Shape {
  nodes: number;
  /** How many of them run etcd and a control plane. They are named c1, c2 and so on, and the others w1, w2. */
  servers?: number;
  /** Follows each name, after a dot. */
  domain?: string;
}

export class Simulation {
  private readonly sshKey = newSshKey();
  private readonly child: Child<Commands>;

  /** The working directory must be the project's. */
  constructor() {
    const { outputFiles } = buildSync({
      entryPoints: ['bench/simulation/hosts-process.ts'],
      bundle: true,
      platform: 'node',
      format: 'esm',
      packages: 'external',
      write: false,
    });
    this.child = new Child(outputFiles[0]?.text ?? '');
  }

  /** Makes fresh hosts, and returns a spec for them. */
  async addCluster(name: string, { nodes, servers = 3, domain }: Shape): Promise<Record<string, unknown>> {
    const names = Array.from({ length: nodes }, (_, at) =>
      at < servers ? `c${at + 1}` : `w${at + 1 - servers}`,
    ).map((host) => (domain ? `${host}.${domain}` : host));
    const hosts = await this.child.call('add', name, names);
    const rolesAt = (at: number): Role[] => (at < servers ? ['etcd', 'controlplane'] : ['worker']);
    return {
      cluster_name: name,
      ssh_key: this.sshKey,
      network: { plugin: 'builtin' },
      // The default range has room for 256 nodes.
      services: { 'kube-controller': { cluster_cidr: '10.64.0.0/14' } },
      nodes: hosts.map((host, at) => ({
        hostname_override: host.name,
        address: host.address,
        port: host.port,
        internal_address: host.internalAddress,
        user: 'ops',
        role: rolesAt(at),
      })),
    };
  }

  set(cluster: string, host: string, condition: Condition): Promise<void> {
    return this.child.call('set', cluster, host, condition);
  }

  /** Makes drift. */
  stopUnit(cluster: string, host: string, unit: string): Promise<void> {
    return this.child.call('stopUnit', cluster, host, unit);
  }

  setUpkeep(cluster: string, host: string, upkeep: Upkeep): Promise<void> {
    return this.child.call('setUpkeep', cluster, host, upkeep);
  }

  /** Has its API server give this answer for a path. */
  pin(cluster: string, path: string, answer: unknown): Promise<void> {
    return this.child.call('pin', cluster, path, answer);
  }

  /** Stands in for the host's timer, and returns the backup's name. */
  saveBackup(cluster: string, host: string): Promise<string> {
    return this.child.call('saveBackup', cluster, host);
  }

  /** The counts since the last call. */
  takeCounts(cluster: string): Promise<ClusterCounts> {
    return this.child.call('takeCounts', cluster);
  }

  /** What its API server answers for a path. */
  object(cluster: string, path: string): Promise<unknown> {
    return this.child.call('object', cluster, path);
  }

  /** By node, what its kubelet last started as. */
  kubeletVersions(cluster: string): Promise<Record<string, string>> {
    return this.child.call('kubeletVersions', cluster);
  }

  close(): Promise<void> {
    return this.child.stop();
  }
}
