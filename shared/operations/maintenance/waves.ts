// In which order nodes are drained, patched or rebooted, and when they may not be.
import { type Fault, refuse } from '../../base/errors.ts';
import { counted } from '../../contract/counted.ts';
import type { Maintenance } from '../../contract/maintenance.ts';
import { listed } from '../../contract/plan-text.ts';
import { chunks } from '../../plan/waves.ts';
import { type BudgetRole, budgetRoleOf, budgetsOf, spentBy } from '../../spec/budget.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';

export interface Standing {
  /** Not Ready, or out of reach. */
  down: Set<string>;
  cordoned: Set<string>;
}

const ROLES: BudgetRole[] = ['controlplane', 'etcd', 'worker'];

function namesOf(nodes: NodeSpec[]): string[] {
  return nodes.map((node) => node.hostname_override);
}

function overBudget(role: BudgetRole, budget: number, names: string[]): Fault {
  const raise = role === 'etcd' ? '' : `, or raise upgrade_strategy.max_unavailable_${role}`;
  return {
    cause: `At most ${counted(budget, `${role} node`)} may be out of service, and these would be: ${listed(names).join(', ')}.`,
    remedy: `Bring back those that are down or cordoned${raise}.`,
  };
}

/** Nodes that are out of service already go first. A member of etcd has a wave to itself, whatever the budgets say. */
export function maintenanceWaves(
  spec: Spec,
  action: Maintenance,
  targets: NodeSpec[],
  { down, cordoned }: Standing,
): string[][] {
  if (action === 'uncordon') return chunks(namesOf(targets), targets.length);
  const isOut = ({ hostname_override: name }: NodeSpec): boolean => down.has(name) || cordoned.has(name);
  // A reboot has to bring a node back before the next wave, and lifts no cordon of the user's.
  const staysOut = spec.nodes.filter(
    (node) =>
      isOut(node) && (action === 'drain' || cordoned.has(node.hostname_override) || !targets.includes(node)),
  );
  const [budgets, spent] = [budgetsOf(spec), spentBy(spec, new Set(namesOf(staysOut)))];
  const ofRole = (nodes: NodeSpec[], role: BudgetRole): NodeSpec[] =>
    nodes.filter((node) => budgetRoleOf(node.role) === role);
  const serving = targets.filter((node) => !isOut(node));

  refuse(
    ROLES.flatMap((role) => {
      const atOnce = ofRole(serving, role).slice(0, action === 'drain' ? undefined : 1);
      const isOver = atOnce.length > 0 && spent[role] + atOnce.length > budgets[role];
      return isOver ? overBudget(role, budgets[role], namesOf([...ofRole(staysOut, role), ...atOnce])) : [];
    }),
  );
  const inWaves = (nodes: NodeSpec[]): string[][] =>
    ROLES.flatMap((role) => {
      const [members, others] = [true, false].map((isMember) =>
        namesOf(ofRole(nodes, role).filter((node) => node.role.includes('etcd') === isMember)),
      );
      return [...chunks(members ?? [], 1), ...chunks(others ?? [], Math.max(budgets[role] - spent[role], 1))];
    });
  return [...inWaves(targets.filter(isOut)), ...inWaves(serving)];
}
