export type Role = 'etcd' | 'controlplane' | 'worker';

export interface RkeNode {
  name: string;
  address: string;
  roles: readonly Role[];
}

export function withRole(nodes: readonly RkeNode[], role: Role): RkeNode[] {
  return nodes.filter((node) => node.roles.includes(role));
}

export function firstControlPlane(nodes: readonly RkeNode[]): RkeNode {
  const [first] = withRole(nodes, 'controlplane');
  if (!first) throw new Error('An RKE cluster needs a control plane.');
  return first;
}
