import { decode } from 'dns-packet';
import type { KubeClient } from '../kube/client.ts';
import type { KubeNode } from '../kube/node-metadata.ts';
import type { Pod } from '../kube/pods.ts';
import { corednsPods, corednsProblem, corednsStrandedOn } from '../parts/addons/coredns.ts';
import { probesNetwork } from '../spec/probe.ts';
import type { Spec } from '../spec/schema.ts';
import type { Finding, Judgement } from './finding.ts';
import type { Sighting } from './hosts.ts';
import { byAddress, inService, NOT_TRIED, type Probed, probed, withSeverity } from './network.ts';
import { apiService, servesDns, type Targets } from './network-probe.ts';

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

/** What Kubernetes says of CoreDNS. */
export interface DnsRollout {
  pods: Pod[];
  findings: Finding[];
  /** The node, left out of a run, without which no name resolves. Whatever is found of DNS is about that node. */
  strandedOn?: string;
}

export const NO_ROLLOUT: DnsRollout = { pods: [], findings: [] };

export async function dnsRollout(
  kube: KubeClient,
  spec: Spec,
  live: Map<string, KubeNode>,
  excused: string[],
): Promise<DnsRollout> {
  if (!servesDns(spec)) return NO_ROLLOUT;
  const pods = await corednsPods(kube);
  const problem = await corednsProblem(kube, pods, [...live.keys()]);
  const strandedOn = corednsStrandedOn(spec, pods, excused);
  if (problem === undefined) return { pods, findings: [], strandedOn };
  const cause = `CoreDNS is not available: ${problem}`;
  const remedy = "Look at 'kubectl -n kube-system describe pods -l k8s-app=kube-dns'.";
  return { pods, findings: [{ trouble: 'Degraded', node: strandedOn, cause, remedy }], strandedOn };
}

export function judgeDns(
  spec: Spec,
  sightings: Sighting[],
  { dnsPods }: Targets,
  rollout: DnsRollout,
  live?: Map<string, KubeNode>,
): Judgement[] {
  if (!servesDns(spec)) return [];
  const { name, address: expected } = apiService(spec);
  const serving = inService(sightings, live);
  const all = probed(serving);
  const isTried = probesNetwork(spec) ? all.length > 0 : live !== undefined && serving.length > 0;
  const failing = ({ answers }: Probed['results']): string[] =>
    Object.keys(answers).filter((resolver) => !isAnswer(answers[resolver] ?? '', expected));
  const unanswered = byAddress(all, failing, (sources, address) => {
    const node = dnsPods.find((pod) => pod.address === address)?.node;
    return {
      node: rollout.strandedOn,
      cause: `Pods on ${sources} cannot resolve ${name} through ${node ? `CoreDNS on ${node}` : address}.`,
      remedy:
        "Read 'kubectl -n kube-system logs -l k8s-app=kube-dns', and look for a NetworkPolicy in kube-system that shuts it off.",
    };
  });
  const isDown =
    all.length > 0 &&
    all.every(({ results }) => failing(results).length === Object.keys(results.answers).length);
  const summary = all.length > 0 ? `Pods on each node resolve ${name}` : 'CoreDNS is available';
  return [
    {
      type: 'DNS',
      summary,
      findings: withSeverity([...rollout.findings, ...unanswered, ...(isTried ? [] : [NOT_TRIED])], isDown),
    },
  ];
}
