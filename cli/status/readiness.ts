import type { KeelsonClient } from '../../shared/contract/client.ts';
import type { ClusterStatus } from '../../shared/contract/cluster.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { formatWarning, tell } from '../terminal/output.ts';

export function statusIfAny(client: KeelsonClient, name: string): Promise<ClusterStatus | undefined> {
  return client.status(name).catch(unlessMissing);
}

export async function describeReadiness(client: KeelsonClient, name: string): Promise<string> {
  const { conditions, linked, agent, warnings } = await client.status(name);
  if (agent?.externallyManaged && !agent.inventory) return `${name} is registered, and waits for its agent.`;
  const ready = conditions.find((condition) => condition.type === 'Ready');
  for (const warning of warnings) tell(formatWarning(warning));
  return `${name} is ${linked ? 'linked' : 'up'}: ${ready?.message.replace(/\.$/, '')}.`;
}
