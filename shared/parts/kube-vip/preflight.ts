import { sha256 } from '../../base/digest.ts';
import type { Fault } from '../../base/errors.ts';
import { assign } from '../../base/shell.ts';
import { ADDRESS_RECORD, addressRecord } from '../../host/components/kube-vip.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import { interfaceOn, networkAround } from '../../host/kube-vip/interfaces.ts';
import probeScript from '../../host/scripts/probe-address.sh?raw';
import type { Facts } from '../../model/observation.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { isIpv4, nthAddress, prefixLength, withoutHostBits } from '../../spec/cidr.ts';
import { apiAddressOf } from '../../spec/kube-vip/settings.ts';
import { API_PORT } from '../../spec/ports.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { type Connections, labelOf } from '../../ssh/connections.ts';

export interface Host {
  node: NodeSpec;
  facts: Facts;
}

const CHOOSE_ANOTHER = 'Set kube_vip.address to one that no machine has, outside any DHCP pool.';

/** Whether this host's kube-vip was given the address by an earlier run. */
function wasGiven(address: string, { facts }: Host): boolean {
  return facts.files[ADDRESS_RECORD]?.digest === sha256(addressRecord(address));
}

function isNetworkOrBroadcast(address: string, network: string): boolean {
  const size = 2 ** (32 - prefixLength(network));
  return size > 2 && [nthAddress(network, 0), nthAddress(network, size - 1)].includes(address);
}

/** `ip` is the address, or what its name resolves to, if either is known. */
function interfaceFault(
  settings: KubeVipSpec,
  ip: string | undefined,
  { node, facts }: Host,
): Fault | undefined {
  const host = labelOf(node);
  const name = interfaceOn(node, settings, facts);
  const found = facts.interfaces?.find((each) => each.name === name);
  if (!found) {
    const names = (facts.interfaces ?? []).map((each) => each.name).slice(0, 12);
    return {
      host,
      cause: `It has no interface ${name ?? 'for kube-vip'}; it has ${names.join(', ')}.`,
      remedy: "Set vip_interface in kube_vip, or in this node's own kube_vip.",
    };
  }
  if (!found.isUp)
    return { host, cause: `Its interface ${name}, which kube-vip needs, is down.`, remedy: 'Bring it up.' };
  if (!settings.vip_arp || !ip) return undefined;
  const network = networkAround(ip, found);
  if (!network) {
    return {
      host,
      cause: `The virtual IP ${ip} is outside the network of its interface ${name} (${found.addresses.map(withoutHostBits).join(', ') || 'no IPv4 address'}), so no neighbour would ask for it by ARP.`,
      remedy: 'Choose an address in that network, set vip_interface, or use BGP.',
    };
  }
  if (!isNetworkOrBroadcast(ip, network)) return undefined;
  return {
    host,
    cause: `${ip} is the first or last address of ${withoutHostBits(network)}.`,
    remedy: CHOOSE_ANOTHER,
  };
}

function holderFaults(ip: string, hosts: Host[]): Fault[] {
  const cause = `The virtual IP ${ip} is one of its own addresses.`;
  return hosts
    .filter(({ facts }) => facts.addresses.includes(ip))
    .map(({ node }) => ({ host: labelOf(node), cause, remedy: CHOOSE_ANOTHER }));
}

async function probe(
  connections: Connections,
  { node }: Host,
  address: string,
): Promise<{ ip?: string; sign?: string }> {
  const session = await connections.to(node);
  const result = await session.run(`${assign({ address, api_port: API_PORT })}\n${probeScript}`);
  const output = outputOf(session.label, result);
  return { ip: tagged(output, 'ip')[0], sign: tagged(output, 'answered')[0] };
}

/** Why kube-vip could not work on these hosts. An address is probed only while it is new to the cluster. */
export async function kubeVipFaults(
  connections: Connections,
  spec: Spec,
  previous: Spec | undefined,
  hosts: Host[],
): Promise<Fault[]> {
  const settings = spec.kube_vip;
  const controlPlanes = hosts.filter(({ node }) => node.role.includes('controlplane'));
  const [first] = controlPlanes;
  if (!settings || !first) return [];
  const interfaceFaults = (ip?: string): Fault[] =>
    controlPlanes.flatMap((host) => interfaceFault(settings, ip, host) ?? []);

  const address = apiAddressOf(spec);
  if (!address || settings.vip_ddns) return interfaceFaults();
  const isKnown = apiAddressOf(previous) === address || hosts.some((host) => wasGiven(address, host));
  if (isKnown) {
    const newcomers = hosts.filter(({ facts }) => !facts.files[ADDRESS_RECORD]);
    return [...interfaceFaults(isIpv4(address) ? address : undefined), ...holderFaults(address, newcomers)];
  }

  const host = labelOf(first.node);
  const { ip, sign } = await probe(connections, first, address);
  if (!ip) {
    const remedy = 'Add the name to DNS, give an IP address, or set vip_ddns.';
    return [{ host, cause: `It cannot resolve ${address}, the name of the virtual IP.`, remedy }];
  }
  const faults = interfaceFaults(ip);
  // The spec may only have changed from the address to a name for it, or the other way round.
  const before = apiAddressOf(previous);
  const wasOurs = before && (isIpv4(before) ? before : (await probe(connections, first, before)).ip) === ip;
  if (faults.length > 0 || wasOurs) return faults;

  const held = holderFaults(ip, hosts);
  if (held.length > 0 || !sign || spec.disable_port_check) return held;
  const remedy = `${CHOOSE_ANOTHER} If a router answers for every address, set disable_port_check.`;
  return [{ host, cause: `Something already answers it on the virtual IP ${ip} (${sign}).`, remedy }];
}
