import type { Facts, NetworkInterface } from '../../model/observation.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { cidrContains } from '../../spec/cidr.ts';
import type { NodeSpec } from '../../spec/schema.ts';

/** The interface's network that holds the address. The address itself does not count, since it comes and goes. */
export function networkAround(address: string, { addresses }: NetworkInterface): string | undefined {
  return addresses.find((own) => !own.startsWith(`${address}/`) && cidrContains(own, address));
}

/** kube-vip's own choice is the default route's interface, which on a host with two networks is often the wrong one. */
export function interfaceOn(
  node: NodeSpec,
  settings: KubeVipSpec,
  { interfaces = [] }: Facts,
): string | undefined {
  const named = node.kube_vip?.vip_interface ?? settings.vip_interface;
  if (named) return named;
  if (settings.bgp_enable) return 'lo';
  const internal = interfaces.filter(({ addresses }) =>
    addresses.some((own) => own.startsWith(`${node.internal_address}/`)),
  );
  const address = (settings.cp_enable && settings.address) || '';
  return ([...internal, ...interfaces].find((each) => networkAround(address, each)) ?? internal[0])?.name;
}
