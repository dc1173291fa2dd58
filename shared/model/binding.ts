import { z } from 'zod';
import { type KubeRole, kubeRoleSchema } from '../contract/kubeconfig.ts';

/** A role that certificates may name, in one namespace or else in the whole cluster. */
export const bindingSchema = z.object({ role: kubeRoleSchema, namespace: z.string().optional() });
export type Binding = z.infer<typeof bindingSchema>;

export function bindingsFor(role: KubeRole, namespaces: string[] | undefined): Binding[] {
  return namespaces?.map((namespace) => ({ role, namespace })) ?? [{ role }];
}

/** Every cluster has the one for its administrators from the start. */
export function unbound(wanted: Binding[], kept: Binding[] = []): Binding[] {
  const present: Binding[] = [{ role: 'admin' }, ...kept];
  return wanted.filter(
    ({ role, namespace }) => !present.some((each) => each.role === role && each.namespace === namespace),
  );
}
