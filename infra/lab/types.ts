import type { Log } from './layer.ts';

export type LabRole = 'etcd' | 'controlplane' | 'worker';

export interface LabShape {
  /** With none, the virtual machines have every role. */
  controlPlanes: number;
  /** With none, and no virtual machine, the control planes are workers too. */
  workers: number;
  /** With none, etcd runs on the control planes. */
  etcd: number;
  /** Workers with kernels of their own. */
  vms: number;
  /** Adds `b1`, the only address from which the nodes accept SSH. */
  bastion: boolean;
  /** Keelson's default Kubernetes and its pairings, built with Go, in place of packaged programs. */
  current: boolean;
}

export interface LabOptions extends Partial<LabShape> {
  controlPlanes: number;
  workers: number;
  /** With or without the `v`. One that is newer than conda-forge's is built with Go. */
  kubernetesVersion?: string;
  log?: Log;
}

export interface LabHost {
  name: string;
  address: string;
  /** Empty for the bastion. */
  roles: LabRole[];
  /** A QEMU machine, where other hosts are namespaces on this machine's kernel. */
  isVirtual: boolean;
}

export type LabImages = Record<'pause' | 'busybox' | 'coredns' | 'haproxy' | 'node', string>;
export type LabVersions = Record<'etcd' | 'containerd' | 'runc' | 'cni_plugins', string> & {
  kube_router?: string;
};
/** Whoever publishes a release that hosts download. */
export type Project = 'kubernetes' | keyof LabVersions;

export interface Lab {
  specPath: string;
  /** Control planes, etcd hosts, workers, virtual machines, then the bastion. */
  hosts: LabHost[];
  sshKeyPath: string;
  /** The mirror's URL. */
  mirror: string;
  /** What the mirror serves: a copy, which tests may change. */
  mirrorDirectory: string;
  /** The registry, as `host:port`. */
  registry: string;
  /** The lab's own address, where commands from `labCommand` can listen for the hosts. */
  gateway: string;
  /** Full references. */
  images: LabImages;
  versions: LabVersions;
  /** Whether it has Keelson's default versions, and the enforcer of NetworkPolicy. */
  current: boolean;
  /** The same registry and mirror behind TLS from a private CA. The registry also wants a password. */
  secure: { registry: string; user: string; password: string; mirror: string; caPath: string };
}
