import { describe, expect, it } from 'vitest';
import { hostsOf, parseKubernetesVersion, shapeOf } from '../../../infra/lab/shape.ts';
import type { LabOptions } from '../../../infra/lab/types.ts';

function roles(options: LabOptions): Record<string, string> {
  return Object.fromEntries(hostsOf(shapeOf(options)).map((host) => [host.name, host.roles.join('+')]));
}

describe("a lab's hosts", () => {
  it('run etcd on the control planes by default', () => {
    expect(roles({ controlPlanes: 1, workers: 2 })).toEqual({
      c1: 'etcd+controlplane',
      w1: 'worker',
      w2: 'worker',
    });
  });

  it('give etcd hosts of its own when asked', () => {
    expect(roles({ controlPlanes: 1, workers: 1, etcd: 1 })).toEqual({
      c1: 'controlplane',
      e1: 'etcd',
      w1: 'worker',
    });
  });

  it('make the control planes workers when there are no others', () => {
    expect(roles({ controlPlanes: 1, workers: 0 })).toEqual({ c1: 'etcd+controlplane+worker' });
  });

  it('leave the work to virtual machines, where there are any', () => {
    expect(roles({ controlPlanes: 1, workers: 0, vms: 2 })).toEqual({
      c1: 'etcd+controlplane',
      v1: 'worker',
      v2: 'worker',
    });
  });

  it('give virtual machines every role when there is no control plane', () => {
    expect(roles({ controlPlanes: 0, workers: 0, vms: 1 })).toEqual({ v1: 'etcd+controlplane+worker' });
    expect(roles({ controlPlanes: 0, workers: 0, vms: 1, etcd: 1 })).toEqual({
      e1: 'etcd',
      v1: 'controlplane+worker',
    });
  });

  it('have no bastion before virtual machines', () => {
    expect(() => shapeOf({ controlPlanes: 1, workers: 0, vms: 1, bastion: true })).toThrow('not both');
  });

  it('have distinct addresses, however many there are', () => {
    const hosts = hostsOf({ controlPlanes: 9, workers: 60, etcd: 9, vms: 9, bastion: true, current: false });

    expect(new Set(hosts.map((host) => host.address)).size).toBe(88);
  });

  it.each([
    { controlPlanes: 0, workers: 1 },
    { controlPlanes: 0, workers: 0, vms: 10 },
    { controlPlanes: 10, workers: 1 },
    { controlPlanes: 1, workers: -1 },
    { controlPlanes: 1, workers: Number.NaN },
    { controlPlanes: 1, workers: 1, etcd: 1.5 },
  ])('cannot be %o', (options) => {
    expect(() => shapeOf(options)).toThrow(/A lab has from \d+ to \d+/);
  });
});

describe('a Kubernetes version', () => {
  it.each(['v1.33.4', '1.33.4'])('may be written %s', (text) => {
    expect(parseKubernetesVersion(text)).toBe('1.33.4');
  });

  it.each(['1.33', 'latest', '../1.33.4'])('may not be %s', (text) => {
    expect(() => parseKubernetesVersion(text)).toThrow('is not a Kubernetes version');
  });
});
