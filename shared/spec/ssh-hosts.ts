import type { BastionSpec, Spec } from './schema.ts';

export type KeyHolder = Pick<
  Spec,
  | 'ssh_key'
  | 'ssh_key_path'
  | 'ssh_key_passphrase'
  | 'ssh_cert'
  | 'ssh_cert_path'
  | 'ssh_agent_auth'
  | 'ssh_agent_key'
>;

export interface PlacedKeyHolder {
  path: string;
  holder: KeyHolder;
}

export interface PlacedHost extends PlacedKeyHolder {
  holder: BastionSpec;
}

/** The nodes and the bastion. */
export function sshHostsOf(spec: Spec): PlacedHost[] {
  const nodes = spec.nodes.map((holder, index) => ({ path: `nodes[${index}]`, holder }));
  return spec.bastion_host ? [...nodes, { path: 'bastion_host', holder: spec.bastion_host }] : nodes;
}

/** Every block that can name a key: the top level, then the hosts. */
export function keyHoldersOf(spec: Spec): PlacedKeyHolder[] {
  return [{ path: '', holder: spec }, ...sshHostsOf(spec)];
}

/** RKE writes `false` on every host, where it only means unset. */
export function usesAgent(spec: Spec, host: KeyHolder): boolean {
  return Boolean(host.ssh_agent_auth || spec.ssh_agent_auth);
}
