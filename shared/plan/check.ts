import pMap from 'p-map';
import { agentStatus } from '../agent/status.ts';
import type { PartCondition } from '../contract/cluster.ts';
import type { Plan } from '../contract/plan.ts';
import type { Warning } from '../contract/warnings.ts';
import { describeFault, isExpected } from '../errors.ts';
import { inspectHost } from '../host/inspect.ts';
import type { Observation } from '../host/observation.ts';
import { KubeClient, stepAccess } from '../kube/client.ts';
import { type Health, observeHealth } from '../kube/health.ts';
import { reachabilityFault } from '../kube-vip/reachability.ts';
import { dialLinked } from '../link/access.ts';
import { linkedHealth, reportedHealth } from '../link/observe.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import { inspectionWarnings } from '../repair/warnings.ts';
import type { NodeSpec } from '../spec/schema.ts';
import { Connections } from '../ssh/connections.ts';
import type { ClusterState, NodeRecord } from '../store/cluster-state.ts';
import type { Cluster } from '../store/clusters.ts';
import { seenNodes } from './candidates.ts';
import { controlPlanesOf, type Generation } from './generation.ts';
import type { PartHome } from './part.ts';
import { observeParts } from './parts.ts';
import { planCluster } from './plan-cluster.ts';

const HOSTS_AT_ONCE = 50;

export interface CheckInput {
  cluster: Cluster;
  state: ClusterState;
  generation: Generation;
  home: PartHome;
  /** A linked cluster has none. */
  keys?: ClusterKeys;
  records: NodeRecord[];
  sshAgent?: string;
  /** For `keelson reconcile`, which excuses no host and also tries the virtual IP. */
  isRequested?: boolean;
}

export interface CheckResult {
  /** What a scheduled repair would do. Undefined if an obstacle keeps it from doing anything. */
  plan?: Plan;
  /** What no repair can mend, such as a host that is off. */
  obstacle?: string;
  /** Undefined if no API server answered. */
  health?: Health;
  parts: PartCondition[];
  warnings: Warning[];
}

async function findDrift(
  input: CheckInput,
  connections: Connections,
): Promise<Omit<CheckResult, 'health' | 'parts'> & { kube?: KubeClient }> {
  const {
    cluster,
    state,
    generation: { spec },
  } = input;
  const inspect = async (node: NodeSpec): Promise<Observation> => {
    const { id: clusterId, epoch, generation } = cluster;
    const writer = { clusterId, epoch, generation, node: node.hostname_override };
    const observation = await inspectHost(connections, node, writer, { fence: false });
    // The control planes' connections go on to carry the calls to Kubernetes.
    if (!node.role.includes('controlplane')) connections.release(node);
    return observation;
  };
  const observations = await pMap(spec.nodes, inspect, { concurrency: HOSTS_AT_ONCE });
  const reached = seenNodes(spec, observations);
  // Also when no plan can be made, since nothing is then being renewed.
  const warnings = inspectionWarnings(spec, reached, input.keys, Date.now());
  try {
    const {
      plan,
      kube,
      unseen = [],
    } = await planCluster({
      home: input.home,
      cluster,
      state,
      draft: spec,
      observations,
      connections,
      isRepair: true,
      isScheduled: !input.isRequested,
    });
    const silentAddress =
      input.isRequested &&
      spec.kube_vip &&
      (await reachabilityFault(connections, controlPlanesOf(spec), spec.kube_vip));
    const faults = silentAddress ? [...unseen, silentAddress] : unseen;
    return { plan, kube, warnings, obstacle: faults.map(describeFault).join('\n') || undefined };
  } catch (error) {
    if (!isExpected(error)) throw error;
    return { warnings, obstacle: error.message };
  }
}

async function observe(
  { home, cluster, state, generation: { spec }, keys }: CheckInput,
  connections: Connections,
  planned: KubeClient | undefined,
): Promise<{ kube?: KubeClient; health: Health }> {
  if (keys) {
    const kube =
      planned ?? (await KubeClient.connect(connections, controlPlanesOf(spec), await stepAccess(keys)));
    return { kube, health: await observeHealth(kube, spec, cluster.heldNodes) };
  }
  if (!spec.connection) return { health: reportedHealth(await agentStatus(home, cluster)) };
  const kube = await dialLinked(state, spec.connection);
  return { kube, health: await linkedHealth(kube) };
}

/** Compares a cluster with its applied generation, over one connection to each host. It changes nothing in it. */
export async function checkCluster(input: CheckInput): Promise<CheckResult> {
  const {
    cluster,
    generation: { spec },
    records,
  } = input;
  const hostKeys = new Map(records.map((record) => [record.name, record.hostKey]));
  const connections = new Connections(
    spec,
    {
      node: async (name) => hostKeys.get(name),
      bastion: async () => cluster.bastion?.hostKey,
    },
    input.sshAgent,
  );
  try {
    const { kube, ...drift } = await findDrift(input, connections);
    const observed = await observe(input, connections, kube).catch((error: unknown) => {
      if (!isExpected(error)) throw error;
      return undefined;
    });
    return {
      ...drift,
      health: observed?.health,
      parts: await observeParts({ ...input, kube: observed?.kube }),
    };
  } finally {
    connections.close();
  }
}
