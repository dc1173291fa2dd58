import { someOf } from '../contract/plan-text.ts';
import { staticPodPath } from '../host/components/component.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import type { Facts } from '../model/observation.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { about, type Finding, type Judgement } from './finding.ts';
import { factsIn, type Sighting } from './hosts.ts';
import { apiService, type Targets } from './network-probe.ts';

/** Another check names the cause, and fails the run if it should. */
export const NOT_TRIED: Finding = {
  trouble: 'NotObserved',
  cause: 'There is no pod to try it from.',
  isOwners: true,
};

export interface Probed {
  node: NodeSpec;
  results: NonNullable<Facts['podNetwork']>;
}

/** Without the nodes that are down, which are another check's to name. With no API to ask, none is known to be. */
export function inService(sightings: Sighting[], live: Map<string, KubeNode> | undefined): Sighting[] {
  return sightings.filter(({ node }) => !live || !notReadyReason(live.get(node.hostname_override)));
}

export function probed(sightings: Sighting[]): Probed[] {
  return sightings.flatMap((sighting) => {
    const results = factsIn(sighting)?.podNetwork;
    return results ? { node: sighting.node, results } : [];
  });
}

/** One finding for each address that failed, naming the nodes that it failed from. */
export function byAddress(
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
export function withSeverity(findings: Finding[], isDown: boolean): Finding[] {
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
    ...(serving.length === 0 ? [NOT_TRIED] : []),
  ];
  const isDown = all.length > 0 && all.every(({ results }) => results.unreachable.includes(api));
  return {
    type: 'Network',
    summary: "Each node's pods reach other nodes' and a Service",
    findings: withSeverity(findings, isDown),
  };
}
