// The process that holds the simulated hosts, so that their memory and descriptors do not count as Keelson's.
import { serveParent } from './child.ts';
import { SimulatedKubernetes } from './kubernetes.ts';
import { Machine, noCounts } from './machine.ts';
import type { Commands, HostAddress } from './protocol.ts';
import { SshServer } from './ssh-server.ts';

class Cluster {
  readonly kubernetes = new SimulatedKubernetes();
  readonly network = new Map<string, Machine>();
  readonly servers = new Map<string, SshServer>();
}

const clusters = new Map<string, Cluster>();
let hostCount = 0;

function lookUp<Value>(map: Map<string, Value>, name: string): Value {
  const value = map.get(name);
  if (!value) throw new Error(`The simulation has no ${name}.`);
  return value;
}

function serverOf(cluster: string, name: string): SshServer {
  return lookUp(lookUp(clusters, cluster).servers, name);
}

/** Each has a loopback address of its own, so that no other is given its port while it refuses. */
async function addHost({ kubernetes, network, servers }: Cluster, name: string): Promise<HostAddress> {
  const number = hostCount++;
  const suffix = `${Math.floor(number / 250)}.${(number % 250) + 1}`;
  // The internal address is reserved for benchmarks, and is never dialled.
  const machine = new Machine(name, `198.18.${suffix}`, kubernetes, network);
  const server = new SshServer(machine, `127.18.${suffix}`);
  servers.set(name, server);
  await server.set('up');
  return { name, address: server.address, port: server.port, internalAddress: machine.internalAddress };
}

serveParent<Commands>({
  add(name, hosts) {
    const cluster = clusters.get(name) ?? new Cluster();
    clusters.set(name, cluster);
    return Promise.all(hosts.map((host) => addHost(cluster, host)));
  },
  set: (cluster, name, condition) => serverOf(cluster, name).set(condition),
  stopUnit: async (cluster, name, unit) => serverOf(cluster, name).machine.stopUnit(unit),
  async setUpkeep(cluster, name, upkeep) {
    serverOf(cluster, name).machine.upkeep = upkeep;
  },
  pin: async (name, path, answer) => void lookUp(clusters, name).kubernetes.pinned.set(path, answer),
  saveBackup: async (cluster, name) => serverOf(cluster, name).machine.backups.save(),
  async takeCounts(name) {
    const { kubernetes, network } = lookUp(clusters, name);
    const hosts = Object.fromEntries([...network.values()].map((machine) => [machine.name, machine.counts]));
    for (const machine of network.values()) machine.counts = noCounts();
    return { hosts, ...kubernetes.takeCordons() };
  },
  object: async (name, path) =>
    lookUp(clusters, name).kubernetes.answer('GET', new URL(path, 'https://localhost'), '')[1],
  kubeletVersions: async (name) => Object.fromEntries(lookUp(clusters, name).kubernetes.kubeletVersions),
});
