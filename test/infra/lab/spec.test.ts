import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { CURRENT_KUBERNETES_VERSION } from '../../../infra/lab/current.ts';
import { hostsOf, shapeOf } from '../../../infra/lab/shape.ts';
import { renderSpec } from '../../../infra/lab/spec.ts';
import type { Lab } from '../../../infra/lab/types.ts';

const KERNEL = { hasSwap: false, hasCgroupV1: true };

function lab(bastion: boolean): Lab {
  return {
    specPath: '/lab/cluster.yml',
    hosts: hostsOf({ controlPlanes: 1, workers: 1, etcd: 0, vms: 0, bastion, current: false }),
    sshKeyPath: '/lab/key',
    mirror: 'http://10.77.0.1:8080',
    mirrorDirectory: '/lab/mirror',
    registry: '10.77.0.1:5000',
    gateway: '10.77.0.1',
    images: {
      pause: 'r/pause:1',
      busybox: 'r/busybox:1',
      coredns: 'r/coredns:1',
      haproxy: 'r/haproxy:1',
      node: 'r/node:1',
    },
    versions: { etcd: '3.5.16', containerd: '1.7.24', runc: '1.1.15', cni_plugins: '1.3.0' },
    current: false,
    secure: { registry: '', user: '', password: '', mirror: '', caPath: '' },
  };
}

describe("the lab's spec", () => {
  it('states every quirk as an ordinary setting', () => {
    expect(parse(renderSpec(lab(false), '1.34.3', KERNEL))).toEqual({
      cluster_name: 'lab',
      kubernetes_version: 'v1.34.3',
      ssh_key_path: '/lab/key',
      agent: { endpoint: 'https://10.77.0.1:7443', heartbeat_interval: '10s', image: 'r/node:1' },
      nodes: [
        { address: '10.77.0.11', user: 'ops', role: ['etcd', 'controlplane'], hostname_override: 'c1' },
        { address: '10.77.0.31', user: 'ops', role: ['worker'], hostname_override: 'w1' },
      ],
      artifacts: { mirror: 'http://10.77.0.1:8080', versions: lab(false).versions },
      network: { enforce_policy: false },
      private_registries: [{ url: 'http://10.77.0.1:5000' }],
      system_images: { pod_infra_container: 'r/pause:1', coredns: 'r/coredns:1', haproxy: 'r/haproxy:1' },
      services: {
        containerd: { restrict_oom_score_adj: true },
        kubeproxy: { extra_args: { 'conntrack-max-per-core': '0' } },
      },
    });
  });

  it('names the bastion, and does not make it a node', () => {
    const spec = parse(renderSpec(lab(true), '1.34.3', KERNEL));

    expect(spec.bastion_host).toEqual({ address: '10.77.0.2', user: 'ops' });
    expect(spec.nodes).toHaveLength(2);
  });

  it("lets kubelet run with the machine's swap", () => {
    expect(parse(renderSpec(lab(false), '1.34.3', { ...KERNEL, hasSwap: true })).services.kubelet).toEqual({
      fail_swap_on: false,
    });
  });
});

describe('the spec of a current lab', () => {
  const current = { ...lab(false), current: true };

  it('leaves to Keelson every version that the lab can build, and the network as it comes', () => {
    const spec = parse(renderSpec(current, CURRENT_KUBERNETES_VERSION, KERNEL));

    expect(spec).not.toHaveProperty('kubernetes_version');
    expect(spec).not.toHaveProperty('network');
    expect(spec.artifacts.versions).toEqual({ containerd: '2.3.8', kube_router: '2.1.0' });
  });

  it('names a Kubernetes that is not the default', () => {
    expect(parse(renderSpec(current, '1.35.12', KERNEL)).kubernetes_version).toBe('v1.35.12');
  });

  it('lets kubelet run on cgroup v1 only where the machine has that', () => {
    const kubeletOn = (hasCgroupV1: boolean): unknown =>
      parse(renderSpec(current, CURRENT_KUBERNETES_VERSION, { ...KERNEL, hasCgroupV1 })).services.kubelet;

    expect(kubeletOn(true)).toEqual({ extra_args: { 'fail-cgroupv1': 'false' } });
    expect(kubeletOn(false)).toBeUndefined();
  });
});

describe('the spec of a lab with virtual machines', () => {
  function specOf(controlPlanes: number): Record<string, unknown> {
    const hosts = hostsOf(shapeOf({ controlPlanes, workers: 0, vms: 1 }));
    return parse(renderSpec({ ...lab(false), hosts }, '1.37.3', { hasSwap: true, hasCgroupV1: true }));
  }

  it("says nothing of this machine's kernel when no host shares it", () => {
    expect(specOf(0)).not.toHaveProperty('services');
  });

  it('keeps the workarounds while one host does', () => {
    expect(specOf(1)).toHaveProperty('services.containerd.restrict_oom_score_adj', true);
  });
});
