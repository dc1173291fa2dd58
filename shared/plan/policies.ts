// NetworkPolicies may have been stored for years with nothing to enforce them.

import { z } from 'zod';
import type { HostPlan } from '../contract/plan.ts';
import { someOf } from '../contract/plan-text.ts';
import type { KubeClient } from '../kube/client.ts';

const MAX_NAMED = 100;

const policySchema = z.object({ metadata: z.object({ namespace: z.string(), name: z.string() }) });

/** Names the policies that start or cease to apply, as nodes that serve gain or lose the enforcer. */
export async function policyNotes(kube: KubeClient | undefined, hosts: HostPlan[]): Promise<string[]> {
  const action = hosts
    .flatMap(({ isNew, changes }) => (isNew ? [] : changes))
    .find(
      ({ subject, action }) => subject === 'keelson-policy' && ['install', 'remove'].includes(action),
    )?.action;
  if (!action) return [];
  const verb = action === 'install' ? 'start' : 'cease';
  if (!kube)
    return [`Any NetworkPolicy will ${verb} to apply. No API server answered, so they cannot be listed.`];
  const policies = await kube.list('/apis/networking.k8s.io/v1/networkpolicies', policySchema, {
    labelSelector: 'app.kubernetes.io/managed-by!=keelson',
  });
  if (policies.length === 0) return [];
  const names = policies.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  const remedy = action === 'install' ? ' Check them, or set `network.enforce_policy: false`.' : '';
  return [`These NetworkPolicies will ${verb} to apply: ${someOf(names, MAX_NAMED)}.${remedy}`];
}
