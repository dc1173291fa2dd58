import { podNetworkPort } from './network-settings.ts';
import type { NodeSpec, Spec } from './schema.ts';

export const API_PORT = 6443;
/** Where a node without an API server of its own finds one, on loopback. */
export const BALANCER_PORT = 6444;
export const BALANCER_STATUS_PORT = 6445;
export const ETCD_CLIENT_PORT = 2379;
export const ETCD_PEER_PORT = 2380;
export const KUBELET_PORT = 10250;

export interface InboundPort {
  /** As `6443/tcp`. */
  port: string;
  purpose: string;
  usedBy(peer: NodeSpec): boolean;
  /** Whom else a firewall admits. */
  alsoOpenTo?: 'nodes' | 'anyone';
}

export function inboundKubeletPort({ services }: Spec): string {
  return `${services.kubelet.extra_args.port ?? KUBELET_PORT}/tcp`;
}

/** The ports on which other nodes reach this one. */
export function inboundPorts(spec: Spec, node: NodeSpec): InboundPort[] {
  const isEtcd = (peer: NodeSpec): boolean => peer.role.includes('etcd');
  const isControlPlane = (peer: NodeSpec): boolean => peer.role.includes('controlplane');
  const ports: InboundPort[] = [
    // A pod on another node, such as metrics-server's, comes from that node's address.
    { port: inboundKubeletPort(spec), purpose: 'the kubelet', usedBy: isControlPlane, alsoOpenTo: 'nodes' },
  ];
  if (isEtcd(node)) {
    ports.push(
      {
        port: `${ETCD_CLIENT_PORT}/tcp`,
        purpose: 'etcd clients',
        usedBy: (p) => isEtcd(p) || isControlPlane(p),
      },
      { port: `${ETCD_PEER_PORT}/tcp`, purpose: 'etcd peers', usedBy: isEtcd },
    );
  }
  if (isControlPlane(node))
    ports.push({
      port: `${API_PORT}/tcp`,
      purpose: 'the Kubernetes API',
      usedBy: () => true,
      alsoOpenTo: 'anyone',
    });
  const port = podNetworkPort(spec);
  if (port) ports.push({ port, purpose: 'the pod network', usedBy: () => true });
  return ports;
}
