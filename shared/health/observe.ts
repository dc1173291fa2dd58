// One look at a cluster that Keelson built: a script on each host, and a few calls to Kubernetes.
import pMap from 'p-map';
import { type Fault, faultsOf } from '../base/errors.ts';
import type { HostedBackup } from '../contract/snapshots.ts';
import type { Warning } from '../contract/warnings.ts';
import { inspectHost } from '../host/inspect.ts';
import { writerOf } from '../host/jobs.ts';
import { KubeClient, stepAccess } from '../kube/client.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import { listNodes } from '../kube/nodes.ts';
import type { Cluster } from '../model/cluster.ts';
import { type Blueprint, controlPlanesOf } from '../model/generation.ts';
import type { Observation } from '../model/observation.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import { newestOnHosts } from '../plan/backup-standing.ts';
import { seenNodes } from '../plan/candidates.ts';
import { inspectionWarnings } from '../plan/warnings.ts';
import { probesNetwork } from '../spec/probe.ts';
import type { NodeSpec } from '../spec/schema.ts';
import type { Connections } from '../ssh/connections.ts';
import { judgeApi, judgeScheduling } from './api.ts';
import { type DnsRollout, dnsRollout, judgeDns, NO_ROLLOUT } from './dns.ts';
import { judgeEtcd } from './etcd.ts';
import { type Finding, type Judgement, unobserved } from './finding.ts';
import { factsIn, judgeComponents, type Sighting } from './hosts.ts';
import { judgeNetwork } from './network.ts';
import { findTargets, NO_TARGETS, networkProbe, type Targets } from './network-probe.ts';
import { judgeNodes, type NodeState, nodeStates } from './nodes.ts';

const HOSTS_AT_ONCE = 50;
const NO_API = 'No API server answered.';

export interface Health {
  judgements: Judgement[];
  /** When the look began, so that whatever is heard during it counts as newer. */
  observedAt: string;
  nodes: NodeState[];
  /** Absent if the hosts were not looked at. */
  warnings?: Warning[];
  newestBackup?: HostedBackup;
  /** For a linked cluster, whose spec does not say these. */
  found?: { nodeCount: number; kubernetesVersion: string };
}

export interface Subject {
  cluster: Cluster;
  generation: Blueprint;
  keys: ClusterKeys;
  connections: Connections;
  /** The nodes that a run leaves alone. No other node is blamed for not reaching them. */
  excused?: string[];
}

export interface Look {
  health: Health;
  /** In the order of the nodes. */
  observations: Observation[];
  /** Undefined if no API server answered. */
  kube?: KubeClient;
}

interface ApiView {
  kube: KubeClient;
  live: Map<string, KubeNode>;
  targets: Targets;
  rollout: DnsRollout;
}

/** What Kubernetes itself says, which is cheap to ask again and again while a cluster starts. */
export async function glance(
  kube: KubeClient,
  { spec }: Blueprint,
  excused: string[] = [],
): Promise<Health & Pick<ApiView, 'live' | 'rollout'>> {
  const observedAt = new Date().toISOString();
  const live = await listNodes(kube);
  const judgement = judgeNodes(spec, live);
  // Until then, it has nowhere to run.
  const rollout = [...live.values()].some((node) => !notReadyReason(node))
    ? await dnsRollout(kube, spec, live, excused)
    : NO_ROLLOUT;
  const { findings } = rollout;
  const dns: Judgement[] = findings.length > 0 ? [{ type: 'DNS', summary: '', findings }] : [];
  return { judgements: [judgement, ...dns], observedAt, nodes: nodeStates(spec, live), live, rollout };
}

async function viewApi(
  { generation, keys, connections, excused = [] }: Subject,
  given?: KubeClient,
): Promise<ApiView> {
  const kube =
    given ??
    (await KubeClient.connect(connections, controlPlanesOf(generation.spec), await stepAccess(keys)));
  const { live, rollout } = await glance(kube, generation, excused);
  const isInService = (name: string): boolean => !excused.includes(name) && !notReadyReason(live.get(name));
  const targets = probesNetwork(generation.spec)
    ? await findTargets(kube, isInService, rollout.pods)
    : NO_TARGETS;
  return { kube, live, targets, rollout };
}

function inspectAll(
  { cluster, generation: { spec }, connections, excused = [] }: Subject,
  targets: Targets,
): Promise<Sighting[]> {
  const inspect = async (node: NodeSpec): Promise<Sighting> => {
    const { heldNodes = [] } = cluster;
    // One that is on hold is only not to be changed. Any other was left out because it is down.
    if (excused.includes(node.hostname_override) && !heldNodes.includes(node.hostname_override))
      return { node, observation: { faults: [{ cause: 'It was left out of the last run.' }] } };
    const writer = writerOf(cluster, node.hostname_override);
    const moreFacts = probesNetwork(spec) ? networkProbe(spec, node, targets) : undefined;
    const observation = await inspectHost(connections, node, writer, { fence: false, moreFacts });
    // The control planes' connections go on to carry the calls to Kubernetes.
    if (!node.role.includes('controlplane')) connections.release(node);
    return { node, observation };
  };
  return pMap(spec.nodes, inspect, { concurrency: HOSTS_AT_ONCE });
}

/** It may well be up behind a control plane that could not be reached. */
function withoutApi(fault: Fault, sightings: Sighting[]): Judgement[] {
  const isKnown = sightings.every(
    (sighting) => !sighting.node.role.includes('controlplane') || factsIn(sighting),
  );
  const finding: Finding = { ...fault, trouble: isKnown ? 'Down' : 'NotObserved' };
  return [
    { type: 'API', summary: '', headline: NO_API, findings: [finding] },
    unobserved('Nodes', NO_API),
    unobserved('Scheduling', NO_API),
  ];
}

async function throughApi(
  { kube, live }: ApiView,
  generation: Blueprint,
  sightings: Sighting[],
): Promise<Judgement[]> {
  const serving = sightings.filter(({ node }) => !notReadyReason(live.get(node.hostname_override)));
  const [api, scheduling] = await Promise.all([
    judgeApi(kube, generation.spec, serving),
    judgeScheduling(kube, generation, sightings, live).catch((error: unknown) =>
      unobserved('Scheduling', faultsOf(error)[0]?.cause ?? NO_API),
    ),
  ]);
  return [api, judgeNodes(generation.spec, live), scheduling];
}

/** Its only write is to a Lease of its own. */
export async function observeCluster(subject: Subject, kube?: KubeClient): Promise<Look> {
  const { generation, excused = [] } = subject;
  const { spec } = generation;
  const observedAt = new Date().toISOString();
  const found = await viewApi(subject, kube).catch(
    (error: unknown) => faultsOf(error)[0] ?? { cause: NO_API },
  );
  const api = 'kube' in found ? found : undefined;
  const { targets = NO_TARGETS, rollout = NO_ROLLOUT, live } = api ?? {};
  const sightings = await inspectAll(subject, targets);
  const tried = sightings.filter(({ node }) => !excused.includes(node.hostname_override));
  const judgements = [
    judgeEtcd(spec, sightings),
    judgeComponents(generation, sightings),
    ...('kube' in found ? await throughApi(found, generation, sightings) : withoutApi(found, sightings)),
    ...(probesNetwork(spec) ? [judgeNetwork(spec, tried, targets, live)] : []),
    ...judgeDns(spec, tried, targets, rollout, live),
  ];
  const observations = sightings.map(({ observation }) => observation);
  const findings = judgements.flatMap((judgement) => judgement.findings);
  const nodes = live ? nodeStates(spec, live, findings) : [];
  const hosts = seenNodes(spec, observations);
  const warnings = inspectionWarnings(spec, hosts, subject.keys, Date.now());
  return {
    health: { judgements, observedAt, nodes, warnings, newestBackup: newestOnHosts(hosts) },
    observations,
    kube: api?.kube,
  };
}

export function isWell({ judgements }: Health): boolean {
  return judgements.every(({ findings }) => findings.length === 0);
}

export function summaryOfHealth({ judgements }: Health): string {
  const nodes = judgements.find(({ type }) => type === 'Nodes');
  const [others] = judgements.flatMap(({ findings }) => findings);
  return [nodes?.summary, others && `${others.host ? `${others.host}: ` : ''}${others.cause}`]
    .filter(Boolean)
    .join('; ');
}
