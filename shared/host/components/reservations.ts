// What the kubelet keeps back from pods, so that they cannot starve what runs beside them.

import type { HostSize } from '../../model/measures.ts';
import type { NodeSpec } from '../../spec/schema.ts';

/** Shares, so that the smallest host keeps room for pods; limits, so that the largest wastes none. */
const CLAIMS = {
  system: { cpu: 0.025, maxMillicores: 250, memory: 1 / 16, maxMebibytes: 1024 },
  node: { cpu: 0.025, maxMillicores: 250, memory: 1 / 16, maxMebibytes: 2048 },
  controlplane: { cpu: 0.1, maxMillicores: 1000, memory: 1 / 4, maxMebibytes: 4096 },
  etcd: { cpu: 0.05, maxMillicores: 500, memory: 1 / 16, maxMebibytes: 2048 },
};

type Reserved = Record<'cpu' | 'memory' | 'pid', string>;

function reserve({ cpus, mebibytes }: HostSize, claimants: (keyof typeof CLAIMS)[]): Reserved {
  let [millicores, memory] = [0, 0];
  for (const claim of claimants.map((name) => CLAIMS[name])) {
    millicores += Math.min(Math.round(cpus * 1000 * claim.cpu), claim.maxMillicores);
    memory += Math.min(Math.round(mebibytes * claim.memory), claim.maxMebibytes);
  }
  return { cpu: `${millicores}m`, memory: `${memory}Mi`, pid: '1000' };
}

export function reservationsOf(
  { role }: NodeSpec,
  size: HostSize,
): Record<'systemReserved' | 'kubeReserved', Reserved> {
  return {
    systemReserved: reserve(size, ['system']),
    kubeReserved: reserve(size, ['node', ...role.filter((name) => name !== 'worker')]),
  };
}
