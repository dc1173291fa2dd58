import type { KeelsonClient } from '../../shared/contract/client.ts';
import { type Kubeconfig, type KubeconfigRequest, kubeRoleSchema } from '../../shared/contract/kubeconfig.ts';
import { choiceOf, durationOf, listOf } from '../program/values.ts';

export interface Narrowing {
  role?: string;
  namespace?: string[];
  ttl?: string;
}

export function wishOf({ role, namespace, ttl }: Narrowing): KubeconfigRequest {
  return {
    role: role === undefined ? undefined : choiceOf('--role', role, kubeRoleSchema.options),
    namespaces: listOf(namespace),
    ttlSeconds: durationOf('--ttl', ttl),
  };
}

/** Returns once it works. The first kubeconfig for a role and a namespace has to wait for their binding. */
export async function issueBound(
  client: KeelsonClient,
  name: string,
  request: KubeconfigRequest,
): Promise<Kubeconfig> {
  const issued = await client.kubeconfig(name, request);
  if (issued.executionId) {
    const { follow, requireSuccess } = await import('../executions/follow.ts');
    requireSuccess(await follow(client, await client.execution(name, issued.executionId)));
  }
  return issued;
}
