import { counted } from '../../contract/counted.ts';
import { cidrContains, cidrsOverlap, ipv6RangeOf, nthAddress, prefixLength } from '../../spec/cidr.ts';
import { error, type Finding, type WasRejected } from '../../spec/problem.ts';
import type { Spec, SpecFields } from '../../spec/schema.ts';

const POD_RANGE = 'services.kube-controller.cluster_cidr';
const API_RANGE = 'services.kube-api.service_cluster_ip_range';
const CONTROLLER_RANGE = 'services.kube-controller.service_cluster_ip_range';
const DNS_SERVER = 'services.kubelet.cluster_dns_server';

function* checkNodesOutside(spec: Spec, range: string, what: string): Generator<Finding> {
  for (const [index, node] of spec.nodes.entries()) {
    // The SSH address may be in another network altogether; only the internal one is routed by the cluster.
    if (!cidrContains(range, node.internal_address)) continue;
    const field = node.internal_address === node.address ? 'address' : 'internal_address';
    yield error(
      `nodes[${index}].${field}`,
      `${node.internal_address} is inside the ${what} ${range}. Choose a range that the hosts do not use.`,
    );
  }
}

function* checkPodCapacity(spec: Spec): Generator<Finding> {
  const { cluster_cidr: range, extra_args: flags } = spec.services['kube-controller'];
  const flag = ['node-cidr-mask-size-ipv4', 'node-cidr-mask-size'].find((name) => name in flags);
  const mask = flag ? Number(flags[flag]) : 24;
  if (!Number.isInteger(mask) || mask < 8 || mask > 30) {
    yield error(`services.kube-controller.extra_args.${flag}`, 'Must be a prefix length from 8 to 30.');
    return;
  }
  if (spec.network.plugin === 'none' && flags['allocate-node-cidrs'] === 'false') return;
  const bits = mask - prefixLength(range);
  const capacity = Math.floor(2 ** bits);
  if (capacity < spec.nodes.length) {
    yield error(
      POD_RANGE,
      `${range} has room for ${capacity} of the ${counted(spec.nodes.length, 'node')}, at a /${mask} each. Widen it, or raise node-cidr-mask-size in extra_args.`,
    );
  } else if (bits > 16) {
    yield error(
      POD_RANGE,
      `Kubernetes cannot split ${range} into more than 65536 ranges of /${mask}. Narrow it.`,
    );
  }
}

function* checkDnsServer(address: string, range: string): Generator<Finding> {
  const last = nthAddress(range, 2 ** (32 - prefixLength(range)) - 1);
  const advice = `Leave it out to use ${nthAddress(range, 10)}.`;
  if (!cidrContains(range, address)) {
    yield error(DNS_SERVER, `${address} is outside the service range ${range}. ${advice}`);
  } else if ([nthAddress(range, 0), nthAddress(range, 1), last].includes(address)) {
    yield error(DNS_SERVER, `${address} is reserved in the service range ${range}. ${advice}`);
  }
}

function* checkDualStack({ network, nodes, services }: Spec): Generator<Finding> {
  const { cluster_cidr, service_cluster_ip_range, extra_args: flags } = services['kube-controller'];
  const [pods, serviceRange] = [ipv6RangeOf(cluster_cidr), ipv6RangeOf(service_cluster_ip_range)];
  if (!pods && !serviceRange) return;
  if (!pods || !serviceRange) {
    yield error(pods ? API_RANGE : POD_RANGE, 'For dual stack, pods and Services each need an IPv6 range.');
    return;
  }
  if (cidrsOverlap(pods, serviceRange))
    yield error(API_RANGE, `The pod range ${pods} and the service range ${serviceRange} overlap.`);
  if (!['calico', 'aci', 'none'].includes(network.plugin ?? ''))
    yield error(POD_RANGE, 'Dual stack needs network.plugin to be calico, aci or none.');
  if ('node-cidr-mask-size' in flags) {
    const path = 'services.kube-controller.extra_args.node-cidr-mask-size';
    yield error(path, 'With dual stack, use node-cidr-mask-size-ipv4 and node-cidr-mask-size-ipv6.');
  }
  const mask = Number(flags['node-cidr-mask-size-ipv6'] ?? 64);
  const bits = mask - prefixLength(pods);
  if (flags['allocate-node-cidrs'] !== 'false' && !(bits <= 16 && 2 ** bits >= nodes.length)) {
    yield error(
      POD_RANGE,
      `${pods} must split into ${nodes.length} to 65536 ranges of /${mask}. Change it, or node-cidr-mask-size-ipv6 in extra_args.`,
    );
  }
}

export function* checkNetworks(spec: Spec, fields: SpecFields, wasRejected: WasRejected): Generator<Finding> {
  const { cluster_cidr: pods, service_cluster_ip_range: services } = spec.services['kube-controller'];
  const podsKnown = !wasRejected(POD_RANGE);
  if (podsKnown) {
    yield* checkNodesOutside(spec, pods, 'pod range (cluster_cidr)');
    yield* checkPodCapacity(spec);
  }
  if (wasRejected(API_RANGE) || wasRejected(CONTROLLER_RANGE)) return;

  const ofController = fields.services['kube-controller'].service_cluster_ip_range;
  if (ofController && ofController !== services) {
    yield error(
      CONTROLLER_RANGE,
      `${ofController} differs from kube-api's ${services}. Give the range once, or the same twice.`,
    );
  }
  if (podsKnown && cidrsOverlap(pods, services)) {
    const given = fields.services['kube-api'].service_cluster_ip_range
      ? API_RANGE
      : ofController && CONTROLLER_RANGE;
    yield error(
      given ?? POD_RANGE,
      `The pod range ${pods} and the service range ${services} overlap. Move one of them.`,
    );
  }
  if (podsKnown) yield* checkDualStack(spec);
  yield* checkNodesOutside(spec, services, 'service range (service_cluster_ip_range)');
  // A DNS server that the user runs may be anywhere, such as on a link-local address of each node.
  if (spec.dns.provider === 'coredns')
    yield* checkDnsServer(spec.services.kubelet.cluster_dns_server, services);
}
