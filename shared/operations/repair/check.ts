import { describeFault, faultsOf, isExpected } from '../../base/errors.ts';
import type { PartCondition } from '../../contract/cluster.ts';
import type { Plan } from '../../contract/plan.ts';
import { unobserved } from '../../health/finding.ts';
import { linkedHealth, reportedHealth, unreachedHealth } from '../../health/linked.ts';
import { type Health, type Look, observeCluster } from '../../health/observe.ts';
import { dialLinked } from '../../kube/linked-access.ts';
import type { Cluster } from '../../model/cluster.ts';
import { controlPlanesOf, type Generation } from '../../model/generation.ts';
import type { NodeRecord } from '../../model/node.ts';
import { agentStatus } from '../../parts/agent/status.ts';
import { reachabilityFault } from '../../parts/kube-vip/reachability.ts';
import { observeParts } from '../../parts/parts.ts';
import type { ClusterKeys } from '../../pki/cluster-keys.ts';
import type { PlanInput } from '../../plan/input.ts';
import { offlineText, type SiteDialer } from '../../site/dialer.ts';
import { Connections } from '../../ssh/connections.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import { planCluster } from '../plan-cluster.ts';

export interface CheckInput {
  cluster: Cluster;
  state: ClusterState;
  generation: Generation;
  home: PlanInput['home'];
  /** A linked cluster has none. */
  keys?: ClusterKeys;
  records: NodeRecord[];
  sshAgent?: string;
  site?: SiteDialer;
  /** For `keelson reconcile`, which excuses no host and also tries the virtual IP. */
  isRequested?: boolean;
}

export interface CheckResult {
  /** What a scheduled repair would do. Undefined if an obstacle keeps it from doing anything. */
  plan?: Plan;
  /** What no repair can mend, such as a host that is off. */
  obstacle?: string;
  isSiteOffline?: boolean;
  health: Health;
  parts: PartCondition[];
}

function isLost(site?: SiteDialer): site is SiteDialer {
  return site !== undefined && (site.isOffline || site.wasCut);
}

/** Nothing is known of the hosts, so nothing is said of them. */
function behindLostSite({ judgements, observedAt }: Health, { name }: SiteDialer): Health {
  return {
    judgements: judgements.map(({ type }) => unobserved(type, offlineText(name))),
    observedAt,
    nodes: [],
  };
}

/** A cluster's health, however it is reached: through its hosts, its API, or its agent alone. */
export async function lookAt(input: Omit<CheckInput, 'records'>, connections: Connections): Promise<Look> {
  const look = await lookThrough(input, connections);
  const { site } = connections;
  return isLost(site) ? { health: behindLostSite(look.health, site), observations: [] } : look;
}

async function lookThrough(
  { home, cluster, state, generation, keys }: Omit<CheckInput, 'records'>,
  connections: Connections,
): Promise<Look> {
  if (keys) return observeCluster({ cluster, generation, keys, connections });
  const { connection } = generation.spec;
  if (!connection) return { health: reportedHealth(await agentStatus(home, cluster)), observations: [] };
  try {
    const kube = await dialLinked(state, connection, connections.site);
    return { kube, health: await linkedHealth(kube), observations: [] };
  } catch (error) {
    return { health: unreachedHealth(faultsOf(error)), observations: [] };
  }
}

async function findDrift(
  input: CheckInput,
  connections: Connections,
  { observations, kube }: Look,
): Promise<Omit<CheckResult, 'health' | 'parts'>> {
  const { home, cluster, state, isRequested } = input;
  const { spec } = input.generation;
  try {
    const { plan, unseen = [] } = await planCluster({
      home,
      cluster,
      state,
      draft: spec,
      observations,
      connections,
      kube,
      repair: isRequested ? 'requested' : 'scheduled',
    });
    const silentAddress =
      isRequested &&
      spec.kube_vip &&
      (await reachabilityFault(connections, controlPlanesOf(spec), spec.kube_vip));
    const faults = silentAddress ? [...unseen, silentAddress] : unseen;
    return { plan, obstacle: faults.map(describeFault).join('\n') || undefined };
  } catch (error) {
    if (!isExpected(error)) throw error;
    return { obstacle: error.message };
  }
}

/** Finds a cluster's health and its drift from the applied generation, over one connection to each host. */
export async function checkCluster(input: CheckInput): Promise<CheckResult> {
  const { cluster, generation, records, site } = input;
  const hostKeys = new Map(records.map((record) => [record.name, record.hostKey]));
  const connections = new Connections(
    generation.spec,
    {
      node: async (name) => hostKeys.get(name),
      bastion: async () => cluster.bastion?.hostKey,
    },
    input.sshAgent,
    input.site,
  );
  try {
    const look = await lookAt(input, connections);
    const drift = isLost(site) ? {} : await findDrift(input, connections, look);
    const parts = isLost(site) ? [] : await observeParts({ ...input, kube: look.kube });
    if (!isLost(site)) return { ...drift, health: look.health, parts };
    return { isSiteOffline: true, health: behindLostSite(look.health, site), parts: cluster.parts ?? [] };
  } finally {
    connections.close();
  }
}
