import { PermanentError } from '../../base/errors.ts';
import { etcdMembers } from '../../host/components/etcd.ts';
import { healthyMembers } from '../../plan/etcd/survey.ts';
import type { NodeSpec } from '../../spec/schema.ts';
import { type Connections, labelOf } from '../../ssh/connections.ts';

/** One or two members cannot spare any, so their API is down for the reboot, as it is for an upgrade. */
export async function requireQuorumWithout(connections: Connections, node: NodeSpec): Promise<void> {
  const members = etcdMembers(connections.spec);
  const others = members.filter((member) => member.hostname_override !== node.hostname_override);
  if (others.length === members.length || members.length < 3) return;
  const healthy = await healthyMembers(connections, node, others);
  if (healthy.length > members.length / 2) return;
  const ailing = others
    .filter((member) => !healthy.includes(member))
    .map((member) => member.hostname_override);
  throw new PermanentError({
    host: labelOf(node),
    cause: `It was not rebooted, since etcd would lose its quorum: ${ailing.join(', ')} is not healthy.`,
    remedy: 'Bring that member back first.',
  });
}
