// Whether a host that is about to be installed can route and resolve as a node has to.

import type { Fault } from '../base/errors.ts';
import { isLoopback, resolverFile } from '../host/components/kubelet.ts';
import { RESOLVER_FILE } from '../host/surroundings.ts';
import type { Facts } from '../model/observation.ts';
import { openWorkers } from '../parts/addons/placement.ts';
import { cidrContains, firstRangeOf } from '../spec/cidr.ts';
import { bringsNetwork, usesBuiltinNetwork } from '../spec/network-settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { kubeletOf } from '../spec/schema.ts';

interface Host {
  spec: Spec;
  node: NodeSpec;
  facts: Facts;
}

type Finding = Omit<Fault, 'host'>;

/** CoreDNS forwards to the servers in its host's file. It exits if there is none, or if one turns out to be itself. */
export function starvesCoreDns({ spec, node, facts }: Host): boolean {
  const isHostFileUsed =
    spec.dns.provider === 'coredns' &&
    spec.dns.upstreamnameservers.length === 0 &&
    !('resolv-conf' in kubeletOf(spec, node).extra_args) &&
    resolverFile(facts) === RESOLVER_FILE &&
    !facts.surroundings?.absentFiles.includes(RESOLVER_FILE);
  return isHostFileUsed && (facts.nameservers.length === 0 || facts.nameservers.some(isLoopback));
}

function mayRunCoreDns({ spec, node }: Host): boolean {
  const selector = Object.entries(spec.dns.node_selector ?? {});
  return (
    selector.every(([key, value]) => node.labels[key] === value) &&
    (openWorkers([node]).length > 0 || openWorkers(spec.nodes).length === 0)
  );
}

function* checkRanges({ spec, facts }: Host): Generator<Finding> {
  const pods = firstRangeOf(spec.services['kube-controller'].cluster_cidr);
  const services = firstRangeOf(spec.services['kube-api'].service_cluster_ip_range);
  const { innerRoutes = [], gateways = [] } = facts.surroundings ?? {};
  const used = [
    ...facts.addresses.map((place) => ({ place, what: 'the address' })),
    ...gateways.map((place) => ({ place, what: 'the gateway' })),
    ...facts.nameservers
      .filter((place) => place !== spec.services.kubelet.cluster_dns_server)
      .map((place) => ({ place, what: 'the DNS server' })),
    // An owner may have laid a route for the Services as a whole, and those of a pod network of their own.
    ...innerRoutes
      .filter((route) => route !== services)
      .filter((route) => bringsNetwork(spec) || !cidrContains(pods, route.replace(/\/.*/, '')))
      .map((place) => ({ place, what: 'a route to' })),
  ];
  for (const range of [pods, services]) {
    const clash = used.find(({ place }) => cidrContains(range, place.replace(/\/.*/, '')));
    if (!clash) continue;
    yield {
      cause: `It has ${clash.what} ${clash.place}, inside the cluster's range ${range}.`,
      remedy: 'Choose another cluster_cidr or service_cluster_ip_range, or remove that if it is a leftover.',
    };
  }
  // The built-in network lays this route itself.
  if (facts.has.includes('noServiceRoute') && !usesBuiltinNetwork(spec)) {
    yield {
      cause: `It has no route to the Service range ${services}, so the pod network could not reach the API.`,
      remedy: `Give it a default route, or a lasting one like 'ip route add ${services} dev INTERFACE'.`,
    };
  }
}

export function* checkRoutesAndResolvers(host: Host): Generator<Finding> {
  yield* checkRanges(host);
  if (!starvesCoreDns(host) || !mayRunCoreDns(host)) return;
  const loopback = host.facts.nameservers.find(isLoopback);
  yield {
    cause: `Its ${RESOLVER_FILE} names ${loopback ? `${loopback}, which no pod can reach` : 'no DNS server'}, so CoreDNS would not run there.`,
    remedy: 'Set dns.upstreamnameservers in the spec.',
  };
}
