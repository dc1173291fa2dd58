import type { Role, Spec } from './schema.ts';

const MOST_AT_ONCE = 50;

/** How many of `total` nodes may be down together. As in RKE, percentages round down, to between 1 and 50. */
export function unavailableCount(setting: string, total: number): number {
  const amount = Number.parseInt(setting, 10);
  const count = setting.endsWith('%') ? Math.floor((total * amount) / 100) : amount;
  return Math.min(Math.max(count, 1), MOST_AT_ONCE);
}

export type BudgetRole = 'controlplane' | 'etcd' | 'worker';

export type Budgets = Record<BudgetRole, number>;

export function budgetRoleOf(roles: Role[]): BudgetRole {
  return roles.includes('controlplane') ? 'controlplane' : (roles[0] ?? 'worker');
}

/** How many nodes of each role may be down together. */
export function budgetsOf({ nodes, upgrade_strategy: strategy }: Spec): Budgets {
  const countOf = (role: Role): number => nodes.filter((node) => node.role.includes(role)).length;
  return {
    etcd: 1,
    controlplane: unavailableCount(strategy.max_unavailable_controlplane, countOf('controlplane')),
    worker: unavailableCount(strategy.max_unavailable_worker, countOf('worker')),
  };
}

/** How much of each role's budget these nodes take. */
export function spentBy({ nodes }: Spec, down: Set<string>): Budgets {
  const spent = { controlplane: 0, etcd: 0, worker: 0 };
  for (const node of nodes) if (down.has(node.hostname_override)) spent[budgetRoleOf(node.role)]++;
  return spent;
}
