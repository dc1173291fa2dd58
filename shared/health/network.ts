// Sends packets and DNS queries from each node's probe pod, so the answers are a pod's own under any plugin.
import { decode, encode } from 'dns-packet';
import { z } from 'zod';
import { corednsProblem } from '../addons/coredns.ts';
import { PROBE_LABELS } from '../addons/probe.ts';
import { staticPodPath } from '../host/components/component.ts';
import type { Facts } from '../host/observation.ts';
import probeScript from '../host/scripts/probe-network.sh?raw';
import type { KubeClient } from '../kube/client.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import { isIpv4, nthAddress } from '../spec/cidr.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { assign } from '../ssh/shell.ts';
import { about, type Finding, type Judgement, someOf } from './finding.ts';
import { factsIn, type Sighting } from './hosts.ts';
import { sampleOf } from './sample.ts';

/** Besides the next node in the ring, which makes sure that each is some node's target. */
const OTHER_PEERS = 4;
const DNS_PODS_ASKED = 3;

const podSchema = z.object({
  metadata: z.object({ deletionTimestamp: z.string().optional() }),
  spec: z.object({ nodeName: z.string().default('') }),
  status: z.object({
    podIP: z.string().default(''),
    conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
  }),
});

interface Target {
  node: string;
  address: string;
}

export interface Targets {
  probes: Target[];
  dnsPods: Target[];
}

export const NO_TARGETS: Targets = { probes: [], dnsPods: [] };

/** The pods that ought to answer. `isInService` says which nodes' do. */
export async function findTargets(
  kube: KubeClient,
  isInService: (node: string) => boolean,
): Promise<Targets> {
  const ready = async (labelSelector: string): Promise<Target[]> =>
    (await kube.list('/api/v1/namespaces/kube-system/pods', podSchema, { labelSelector }))
      .filter(({ status }) =>
        status.conditions.some((each) => each.type === 'Ready' && each.status === 'True'),
      )
      .filter(
        ({ metadata, spec, status }) =>
          !metadata.deletionTimestamp && isInService(spec.nodeName) && isIpv4(status.podIP),
      )
      .map(({ spec, status }) => ({ node: spec.nodeName, address: status.podIP }));
  const [probes, dnsPods] = await Promise.all([
    ready(`k8s-app=${PROBE_LABELS['k8s-app']}`),
    ready('k8s-app=kube-dns'),
  ]);
  return { probes, dnsPods };
}

function apiService({ services }: Spec): { name: string; address: string } {
  return {
    name: `kubernetes.default.svc.${services.kubelet.cluster_domain}`,
    address: nthAddress(services['kube-api'].service_cluster_ip_range, 1),
  };
}

function servesDns({ dns }: Spec): boolean {
  return dns.provider === 'coredns';
}

export function peersOf(name: string, probes: Target[]): Target[] {
  const at = probes.findIndex(({ node }) => node === name);
  const [next, ...others] = [...probes.slice(at + 1), ...probes.slice(0, Math.max(at, 0))];
  return next ? [next, ...sampleOf(others, OTHER_PEERS)] : [];
}

/** For a host's inspection. Its work is the same for any size of cluster. */
export function networkProbe(spec: Spec, node: NodeSpec, { probes, dnsPods }: Targets): string {
  const { name, address } = apiService(spec);
  const resolvers = [
    spec.dns.nodelocal?.ip_address ?? [],
    spec.services.kubelet.cluster_dns_server,
    sampleOf(dnsPods, DNS_PODS_ASKED).map((pod) => pod.address),
  ];
  const query = encode({ type: 'query', id: 1, questions: [{ type: 'A', name }] });
  const variables = assign({
    peers: peersOf(node.hostname_override, probes).map((peer) => peer.address),
    resolvers: servesDns(spec) ? resolvers.flat() : [],
    query: query.toString('base64'),
    api_service: address,
  });
  return `${variables}\n${probeScript}`;
}

interface Probed {
  node: NodeSpec;
  results: NonNullable<Facts['podNetwork']>;
}

/** Without the nodes that are down, which are another check's to name. With no API to ask, none is known to be. */
function inService(sightings: Sighting[], live: Map<string, KubeNode> | undefined): Sighting[] {
  return sightings.filter(({ node }) => !live || !notReadyReason(live.get(node.hostname_override)));
}

function probed(sightings: Sighting[]): Probed[] {
  return sightings.flatMap((sighting) => {
    const results = factsIn(sighting)?.podNetwork;
    return results ? { node: sighting.node, results } : [];
  });
}

/** One finding for each address that failed, naming the nodes that it failed from. */
function byAddress(
  all: Probed[],
  failures: (results: Probed['results']) => string[],
  describe: (sources: string, address: string) => Omit<Finding, 'trouble'>,
): Finding[] {
  const sources = new Map<string, string[]>();
  for (const { node, results } of all) {
    for (const address of failures(results))
      sources.set(address, [...(sources.get(address) ?? []), node.hostname_override]);
  }
  return [...sources].map(([address, names]) => ({
    trouble: 'Degraded',
    ...describe(someOf(names), address),
  }));
}

function notProbed(sighting: Sighting): Finding[] {
  const facts = factsIn(sighting);
  const { node } = sighting;
  if (facts?.podNetwork) return [];
  if (!facts)
    return [{ ...about(node), trouble: 'NotObserved', cause: 'Its pod network could not be tried.' }];
  if (!facts.files[staticPodPath('keelson-probe')])
    return [
      {
        ...about(node),
        trouble: 'NotObserved',
        cause: 'It has no probe pod yet.',
        remedy: "Run 'keelson up'.",
      },
    ];
  const remedy = `Look at 'kubectl -n kube-system describe pod keelson-probe-${node.hostname_override}'.`;
  return [{ ...about(node), trouble: 'Degraded', cause: 'Its probe pod does not run.', remedy }];
}

/** It is down if it failed on every node on which it was tried. */
function withSeverity(findings: Finding[], isDown: boolean): Finding[] {
  return findings.map((finding) =>
    isDown && finding.trouble === 'Degraded' ? { ...finding, trouble: 'Down' } : finding,
  );
}

export function judgeNetwork(
  spec: Spec,
  sightings: Sighting[],
  { probes }: Targets,
  live?: Map<string, KubeNode>,
): Judgement {
  const serving = inService(sightings, live);
  const all = probed(serving);
  const nodeAt = (address: string): string =>
    probes.find((probe) => probe.address === address)?.node ?? address;
  const { address: api } = apiService(spec);
  const findings = [
    ...byAddress(
      all,
      ({ unreachable }) => unreachable.filter((address) => address !== api),
      (sources, address) => ({
        cause: `Pods on ${sources} cannot reach those on ${nodeAt(address)}.`,
        remedy: `Check that the hosts are up, and that no firewall between them blocks the pod network. 'keelson diagnose ${spec.cluster_name}' has its logs.`,
      }),
    ),
    ...byAddress(
      all,
      ({ tooNarrow }) => tooNarrow,
      (sources, address) => ({
        cause: `Full-sized packets from pods on ${sources} to those on ${nodeAt(address)} are lost.`,
        remedy: "Run 'keelson up', which measures the links again, or lower network.mtu.",
      }),
    ),
    ...byAddress(
      all,
      ({ unreachable }) => unreachable.filter((address) => address === api),
      (sources) => ({
        cause: `Pods on ${sources} cannot reach the API through its Service, ${api}.`,
        remedy:
          "Read 'journalctl -u kube-proxy' there, and check that the control planes admit pods on port 6443.",
      }),
    ),
    ...serving.flatMap(notProbed),
  ];
  const isDown = all.length > 0 && all.every(({ results }) => results.unreachable.includes(api));
  return {
    type: 'Network',
    summary: "Each node's pods reach other nodes' and a Service",
    findings: withSeverity(findings, isDown),
  };
}

function isAnswer(base64: string, expected: string): boolean {
  try {
    return (decode(Buffer.from(base64, 'base64')).answers ?? []).some(
      (answer) => answer.type === 'A' && answer.data === expected,
    );
  } catch {
    // Nothing came back, or no DNS message.
    return false;
  }
}

export async function rolloutFindings(kube: KubeClient | undefined, spec: Spec): Promise<Finding[]> {
  const problem = kube && servesDns(spec) ? await corednsProblem(kube) : undefined;
  const remedy = "Look at 'kubectl -n kube-system describe pods -l k8s-app=kube-dns'.";
  return problem === undefined
    ? []
    : [{ trouble: 'Degraded', cause: `CoreDNS is not available: ${problem}`, remedy }];
}

export function judgeDns(
  spec: Spec,
  sightings: Sighting[],
  { dnsPods }: Targets,
  rollout: Finding[],
  live?: Map<string, KubeNode>,
): Judgement[] {
  if (!servesDns(spec)) return [];
  const { name, address: expected } = apiService(spec);
  const all = probed(inService(sightings, live));
  const failing = ({ answers }: Probed['results']): string[] =>
    Object.keys(answers).filter((resolver) => !isAnswer(answers[resolver] ?? '', expected));
  const unanswered = byAddress(all, failing, (sources, address) => {
    const node = dnsPods.find((pod) => pod.address === address)?.node;
    return {
      cause: `Pods on ${sources} cannot resolve ${name} through ${node ? `CoreDNS on ${node}` : address}.`,
      remedy:
        "Read 'kubectl -n kube-system logs -l k8s-app=kube-dns', and look for a NetworkPolicy in kube-system that shuts it off.",
    };
  });
  const isDown =
    all.length > 0 &&
    all.every(({ results }) => failing(results).length === Object.keys(results.answers).length);
  const summary = all.length > 0 ? `Pods on each node resolve ${name}` : 'CoreDNS is available';
  return [{ type: 'DNS', summary, findings: withSeverity([...rollout, ...unanswered], isDown) }];
}
