// The sizes of a cluster's hosts, as `up` found them. They are stored, so that a repair renders the same again.
import type { HostSize, Measures } from '../model/measures.ts';
import type { Facts } from '../model/observation.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';

const VXLAN_OVERHEAD = 50;
const ETHERNET_MTU = 1500;

export interface SeenNode {
  node: NodeSpec;
  facts: Facts;
}

function uplinkMtu({ node, facts }: SeenNode): number {
  const holdsAddress = (address: string): boolean => address.startsWith(`${node.internal_address}/`);
  return facts.interfaces?.find(({ addresses }) => addresses.some(holdsAddress))?.mtu ?? ETHERNET_MTU;
}

/** Memory goes to the nearest power of two, because each new kernel reports a little more or less. */
function sizeOf({ cpus, memoryKibibytes }: Facts): HostSize | undefined {
  if (!cpus || !memoryKibibytes) return undefined;
  return { cpus, mebibytes: 2 ** Math.round(Math.log2(memoryKibibytes / 1024)) };
}

export function measure(hosts: SeenNode[]): Measures {
  const sizes = hosts.flatMap(({ node, facts }) => {
    const size = sizeOf(facts);
    return size ? [[node.hostname_override, size] as const] : [];
  });
  return { mtu: Math.min(9216, ...hosts.map(uplinkMtu)), sizes: Object.fromEntries(sizes) };
}

export function podMtuOf({ spec, measures }: { spec: Spec; measures?: Measures }): number {
  return spec.network.mtu ?? (measures?.mtu ?? ETHERNET_MTU) - VXLAN_OVERHEAD;
}

/** The nodes whose link cannot carry the spec's `network.mtu` inside VXLAN. */
export function tooNarrowFor({ network: { mtu = 0 } }: Spec, hosts: SeenNode[]): SeenNode[] {
  return hosts.filter((host) => uplinkMtu(host) < mtu + VXLAN_OVERHEAD);
}
