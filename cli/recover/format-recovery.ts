import type { Recovery } from '../../shared/contract/recovery.ts';
import { table } from '../terminal/output.ts';

const STANDINGS: Record<Recovery['nodes'][number]['standing'], string> = {
  found: 'as it is',
  skipped: 'skipped; its certificates are issued again when it returns',
  empty: 'holds nothing; the next `up` installs it afresh',
  unlisted: 'not in the spec; the next `up` removes it, once that is confirmed',
  new: 'not a node yet; the next `up` adds it',
};

function effectOf({ lacksKeys, next }: Recovery): string {
  if (!lacksKeys) return 'Every key was found, so nothing restarts.';
  const when = next === 'rotate' ? 'They are replaced now' : 'The next `up` replaces them';
  return `Without the recovery key, the keys of etcd's CA and the front proxy's are lost. ${when}, which restarts etcd, the control planes and kube-proxy in waves. Pods and kubeconfigs are not affected.`;
}

export function formatRecovery(name: string, recovery: Recovery): string {
  const { clusterId, kubernetesVersion, savedAt, seen, nodes, notes } = recovery;
  const origin = savedAt
    ? `Its state is read from the copy that its control planes have kept since ${savedAt.replace(/\.\d+/, '')}.`
    : 'No control plane has a copy of its state, so that is read from their files.';
  const rows = nodes.map(({ name, roles, standing }) => [name, roles.join(', '), STANDINGS[standing]]);
  return [
    `Found ${name} (id ${clusterId}): Kubernetes ${kubernetesVersion}, generation ${seen.generation}.\n${origin}`,
    table([['NODE', 'ROLES', 'TAKEN'], ...rows]),
    [effectOf(recovery), ...notes, 'Its hosts turn away every other home from then on.'].join('\n'),
  ].join('\n\n');
}
