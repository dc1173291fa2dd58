import { counted } from '../../shared/contract/counted.ts';
import { SUBNET } from './layout.ts';
import type { LabHost, LabOptions, LabRole, LabShape } from './types.ts';

/** The newest that conda-forge has, and so the newest that needs no compiler. */
export const QUICK_KUBERNETES_VERSION = '1.34.3';

function count(what: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new Error(`A lab has from ${least} to ${most} ${what}, not ${value}.`);
}

/** The limits are the sizes of the address blocks in `hostsOf`. */
export function shapeOf(options: LabOptions): LabShape {
  const { controlPlanes, workers, etcd = 0, vms = 0, bastion = false, current = false } = options;
  if (bastion && vms > 0) throw new Error('A lab has a bastion or virtual machines, but not both.');
  return {
    controlPlanes: count('control planes', controlPlanes, vms > 0 ? 0 : 1, 9),
    workers: count('workers', workers, 0, 60),
    etcd: count('etcd hosts', etcd, 0, 9),
    vms: count('virtual machines', vms, 0, 9),
    bastion,
    current,
  };
}

export function describeShape({ controlPlanes, workers, etcd, vms, bastion, current }: LabShape): string {
  return [
    counted(controlPlanes, 'control plane'),
    counted(workers, 'worker'),
    ...(etcd > 0 ? [counted(etcd, 'etcd host')] : []),
    ...(vms > 0 ? [counted(vms, 'virtual machine')] : []),
    ...(bastion ? ['a bastion'] : []),
    ...(current ? ['--current'] : []),
  ].join(', ');
}

export function hostsOf({ controlPlanes, workers, etcd, vms, bastion }: LabShape): LabHost[] {
  const block = (prefix: string, length: number, first: number, roles: LabRole[]): LabHost[] =>
    Array.from({ length }, (_, index) => ({
      name: `${prefix}${index + 1}`,
      address: `${SUBNET}.${first + index}`,
      roles: [...roles],
      isVirtual: prefix === 'v',
    }));
  const controlPlaneRoles: LabRole[] = ['controlplane'];
  if (etcd === 0) controlPlaneRoles.unshift('etcd');
  const vmRoles: LabRole[] = controlPlanes === 0 ? [...controlPlaneRoles, 'worker'] : ['worker'];
  if (workers + vms === 0) controlPlaneRoles.push('worker');
  return [
    ...block('c', controlPlanes, 11, controlPlaneRoles),
    ...block('e', etcd, 21, ['etcd']),
    ...block('w', workers, 31, ['worker']),
    ...block('v', vms, 101, vmRoles),
    ...block('b', bastion ? 1 : 0, 2, []),
  ];
}

export function bastionOf(hosts: LabHost[]): LabHost | undefined {
  return hosts.find((host) => host.roles.length === 0);
}

/** Returns the version without its `v`. */
export function parseKubernetesVersion(text: string): string {
  const version = /^v?(\d+\.\d+\.\d+)$/.exec(text)?.[1];
  if (version) return version;
  throw new Error(`"${text}" is not a Kubernetes version. Give all three parts, as in v1.34.3.`);
}
