import { stringify } from 'yaml';
import { isAtLeast } from '../../shared/spec/version-table.ts';
import { CURRENT_KUBERNETES_VERSION, HELD_BACK } from './current.ts';
import { PORTS, SSH_USER } from './layout.ts';
import { bastionOf } from './shape.ts';
import type { Lab } from './types.ts';

const HEADER = `# A cluster on the lab's hosts. They share this machine's kernel, which is why containerd
# may not lower OOM scores and kube-proxy may not size the connection table.
`;

/** The kernel of this machine, which namespace hosts share. */
export interface Kernel {
  hasSwap: boolean;
  hasCgroupV1: boolean;
}

export function sharesKernel({ hosts }: Lab): boolean {
  return hosts.some((host) => !host.isVirtual);
}

/** From 1.35 on, kubelet has to be told to start there. */
export function needsCgroupV1Flag(kubernetesVersion: string, kernel: Kernel): boolean {
  return kernel.hasCgroupV1 && isAtLeast(kubernetesVersion, '1.35');
}

function servicesOn(kernel: Kernel, kubernetesVersion: string): object {
  const kubelet = {
    ...(kernel.hasSwap && { fail_swap_on: false }),
    ...(needsCgroupV1Flag(kubernetesVersion, kernel) && { extra_args: { 'fail-cgroupv1': 'false' } }),
  };
  return {
    containerd: { restrict_oom_score_adj: true },
    kubeproxy: { extra_args: { 'conntrack-max-per-core': '0' } },
    ...(Object.keys(kubelet).length > 0 && { kubelet }),
  };
}

/** Everything unusual about the lab is said here, in settings that any user has. */
export function renderSpec(lab: Lab, kubernetesVersion: string, kernel: Kernel): string {
  const bastion = bastionOf(lab.hosts);
  const nodes = lab.hosts.filter((host) => host !== bastion);
  const isDefault = lab.current && kubernetesVersion === CURRENT_KUBERNETES_VERSION;
  const versions = lab.current ? HELD_BACK : lab.versions;
  const spec = {
    cluster_name: 'lab',
    ...(!isDefault && { kubernetes_version: `v${kubernetesVersion}` }),
    ssh_key_path: lab.sshKeyPath,
    nodes: nodes.map(({ name, address, roles }) => ({
      address,
      user: SSH_USER,
      role: roles,
      hostname_override: name,
    })),
    ...(bastion && { bastion_host: { address: bastion.address, user: SSH_USER } }),
    artifacts: { mirror: lab.mirror, versions },
    ...(!lab.current && { network: { enforce_policy: false } }),
    private_registries: [{ url: `http://${lab.registry}` }],
    system_images: {
      pod_infra_container: lab.images.pause,
      coredns: lab.images.coredns,
      haproxy: lab.images.haproxy,
    },
    agent: {
      endpoint: `https://${lab.gateway}:${PORTS.agents}`,
      image: lab.images.node,
      heartbeat_interval: '10s',
    },
    ...(sharesKernel(lab) && { services: servicesOn(kernel, kubernetesVersion) }),
  };
  return (sharesKernel(lab) ? HEADER : '') + stringify(spec);
}
