import type { Fault } from '../base/errors.ts';
import type { Change, HostPlan, Phase, Plan } from '../contract/plan.ts';
import type { Hindrance } from '../host/hindrances.ts';
import { type BudgetRole, type Budgets, budgetRoleOf, budgetsOf, spentBy } from '../spec/budget.ts';
import type { Spec } from '../spec/schema.ts';

export interface WaveHost extends HostPlan {
  /** Something on it is down or half changed. It goes before healthy hosts, so a bad change spreads no further. */
  isAiling: boolean;
  /** It goes after the other control planes, so that the virtual IP moves only once. */
  holdsVirtualIp?: boolean;
  /** It has an etcd wave to itself, once the members that there are have been started. */
  joinsEtcd?: boolean;
  /** Nothing on it serves, so there is no reason to make it wait. */
  isDown?: boolean;
  /** Why some of its components cannot be started as they are rendered. */
  hindrances?: Hindrance[];
}

export function chunks<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
}

export function isDisruptive({ action }: Change): boolean {
  return ['restart', 'remove', 'stop'].includes(action);
}

/** `down` are the nodes that are not Ready, and that the plan does nothing about. */
export function budgetFaults(hosts: WaveHost[], spec: Spec, down: Set<string>): Fault[] {
  const [budgets, spent] = [budgetsOf(spec), spentBy(spec, down)];
  const interrupted = hosts.filter((host) => !host.isAiling && host.changes.some(isDisruptive));
  return (['controlplane', 'worker'] as const)
    .filter(
      (role) => spent[role] >= budgets[role] && interrupted.some((host) => budgetRoleOf(host.roles) === role),
    )
    .map((role) => ({
      cause: `No ${role} node may be restarted, since those that are not Ready use up the budget of ${budgets[role]}: ${[...down].slice(0, 10).join(', ')}.`,
      remedy: `Mend or remove them first, or raise upgrade_strategy.max_unavailable_${role}.`,
    }));
}

/** Hosts on which nothing running is touched go at once. The others follow, within the budget for their role. */
function wavesOf(phase: Phase, hosts: WaveHost[], budgets: Budgets, isFounding: boolean): string[][] {
  const joining = hosts.filter((host) => phase === 'etcd' && host.joinsEtcd);
  const changing = hosts.filter(
    (host) => !joining.includes(host) && host.changes.some((change) => change.phase === phase),
  );
  const disrupts = (host: WaveHost): boolean =>
    !host.isDown && host.changes.some((change) => change.phase === phase && isDisruptive(change));
  // Members that have never had quorum can only become healthy together.
  const rolling = phase === 'etcd' && isFounding ? [] : changing.filter(disrupts);
  const budgetRole = ({ roles }: HostPlan): BudgetRole => (phase === 'etcd' ? 'etcd' : budgetRoleOf(roles));
  const inBudget = (group: WaveHost[]): WaveHost[][] =>
    (['controlplane', 'etcd', 'worker'] as const).flatMap((role) =>
      chunks(
        group
          .filter((host) => budgetRole(host) === role)
          .sort((a, b) => Number(a.holdsVirtualIp ?? false) - Number(b.holdsVirtualIp ?? false)),
        budgets[role],
      ),
    );
  return [
    changing.filter((host) => !rolling.includes(host)),
    ...inBudget(rolling.filter((host) => host.isAiling)),
    ...chunks(joining, 1),
    ...inBudget(rolling.filter((host) => !host.isAiling)),
  ]
    .filter((wave) => wave.length > 0)
    .map((wave) => wave.map((host) => host.name));
}

/** `spent` counts the nodes that are down already. */
export function planWaves(
  hosts: WaveHost[],
  spec: Spec,
  isFounding: boolean,
  spent?: Budgets,
): Plan['waves'] {
  const budgets = budgetsOf(spec);
  for (const role of ['controlplane', 'worker'] as const)
    budgets[role] = Math.max(budgets[role] - (spent?.[role] ?? 0), 1);
  const kubeVip = wavesOf('kube-vip', hosts, budgets, isFounding);
  return {
    prepare: wavesOf('prepare', hosts, budgets, isFounding),
    etcd: wavesOf('etcd', hosts, budgets, isFounding),
    controlplane: wavesOf('controlplane', hosts, budgets, isFounding),
    node: wavesOf('node', hosts, budgets, isFounding),
    ...(kubeVip.length > 0 && { 'kube-vip': kubeVip }),
  };
}
