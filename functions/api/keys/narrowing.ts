// From what a caller asks for and what their grants allow, to what a kubeconfig gets.

import { describeCaps, type Grant } from '../../../shared/contract/access.ts';
import {
  DEFAULT_TTL_SECONDS,
  type KubeconfigType,
  type KubeRole,
  kubeRoleSchema,
  MAX_TTL_SECONDS,
} from '../../../shared/contract/kubeconfig.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { Denial, type Rights, selects } from '../access/rights.ts';

type Caps = NonNullable<Grant['kubeconfig']>;

export interface Allowance {
  role: KubeRole;
  /** Absent for the whole cluster. */
  namespaces?: string[];
  ttlSeconds: number;
}

export type Wish = Partial<Allowance> & {
  type?: KubeconfigType;
  /** The lifetime is an upper bound, which a grant may lower. */
  mayShorten?: boolean;
};

const NO_CAPS: Caps = { maxRole: 'admin', maxTtlSeconds: MAX_TTL_SECONDS };

function rankOf(role: KubeRole): number {
  return kubeRoleSchema.options.indexOf(role);
}

function isFull({ maxRole, namespaces }: Caps): boolean {
  return maxRole === 'admin' && !namespaces;
}

function allows(caps: Caps, { type = 'admin', role, namespaces, ttlSeconds = 0, mayShorten }: Wish): boolean {
  return (
    // A component's identity can make itself an administrator.
    (type === 'admin' || isFull(caps)) &&
    rankOf(role ?? 'view') <= rankOf(caps.maxRole) &&
    (namespaces ?? []).every((name) => caps.namespaces?.includes(name) ?? true) &&
    (mayShorten || ttlSeconds <= caps.maxTtlSeconds)
  );
}

function widestFirst(a: Caps, b: Caps): number {
  return (
    rankOf(b.maxRole) - rankOf(a.maxRole) ||
    (b.namespaces?.length ?? Number.MAX_SAFE_INTEGER) - (a.namespaces?.length ?? Number.MAX_SAFE_INTEGER) ||
    b.maxTtlSeconds - a.maxTtlSeconds
  );
}

/** One grant has to allow all of it, or a short-lived right would borrow another's lifetime. It fills in the rest. */
export function allowanceFor(
  rights: Rights,
  cluster: Pick<Cluster, 'name' | 'labels'>,
  wish: Wish,
): Allowance {
  const granted = rights.isTrusted
    ? [NO_CAPS]
    : rights.grants.flatMap((grant) => (selects(grant, cluster.labels ?? {}) && grant.kubeconfig) || []);
  const caps = granted.toSorted(widestFirst).find((each) => allows(each, wish));
  if (!caps)
    throw new Denial(
      `That is more than your grants allow on "${cluster.name}", which is: ${granted.map(describeCaps).join('; or ')}.`,
    );
  return {
    role: wish.role ?? caps.maxRole,
    namespaces: wish.namespaces ? [...new Set(wish.namespaces)] : caps.namespaces,
    ttlSeconds: Math.min(wish.ttlSeconds ?? DEFAULT_TTL_SECONDS, caps.maxTtlSeconds),
  };
}
