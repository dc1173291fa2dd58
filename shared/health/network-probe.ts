// Sends packets and DNS queries from each node's probe pod, so the answers are a pod's own under any plugin.
import { encode } from 'dns-packet';
import { pollUntilClear } from '../base/poll.ts';
import { assign } from '../base/shell.ts';
import probeScript from '../host/scripts/probe-network.sh?raw';
import type { KubeClient } from '../kube/client.ts';
import { type Pod, podsLabelled } from '../kube/pods.ts';
import { isIpv4, nthAddress } from '../spec/cidr.ts';
import { PROBE_LABELS } from '../spec/probe.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { sampleOf } from './sample.ts';

/** Besides the next node in the ring, which makes sure that each is some node's target. */
const OTHER_PEERS = 4;
const DNS_PODS_ASKED = 3;
const PROBE_START_MS = 15_000;

interface Target {
  node: string;
  address: string;
}

export interface Targets {
  probes: Target[];
  dnsPods: Target[];
}

export const NO_TARGETS: Targets = { probes: [], dnsPods: [] };

function targetsAmong(pods: Pod[]): Target[] {
  return pods.flatMap(({ node, address, isServing }) =>
    node && isServing && isIpv4(address) ? { node, address } : [],
  );
}

async function readyProbes(kube: KubeClient): Promise<Target[]> {
  return targetsAmong(await podsLabelled(kube, 'kube-system', PROBE_LABELS));
}

/** The pods that ought to answer. `isInService` says which nodes' do. */
export async function findTargets(
  kube: KubeClient,
  isInService: (node: string) => boolean,
  dnsPods: Pod[] = [],
): Promise<Targets> {
  const serves = ({ node }: Target): boolean => isInService(node);
  return { probes: (await readyProbes(kube)).filter(serves), dnsPods: targetsAmong(dnsPods).filter(serves) };
}

/**
 * A probe starts a moment after its node is Ready. A look before then would log in to every host in vain.
 * Returns a node that has none yet, if it gave up.
 */
export function awaitProbes(kube: KubeClient, nodes: string[]): Promise<string | undefined> {
  return pollUntilClear(PROBE_START_MS, async () => {
    const started = new Set((await readyProbes(kube)).map(({ node }) => node));
    return nodes.find((name) => !started.has(name));
  });
}

export function apiService({ services }: Spec): { name: string; address: string } {
  return {
    name: `kubernetes.default.svc.${services.kubelet.cluster_domain}`,
    address: nthAddress(services['kube-api'].service_cluster_ip_range, 1),
  };
}

export function servesDns({ dns }: Spec): boolean {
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
