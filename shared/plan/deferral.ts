// What a scheduled repair leaves for later. Starting or installing what is missing interrupts nothing, so no budget holds it up.

import { counted } from '../contract/counted.ts';
import type { Change, Deferral } from '../contract/plan.ts';
import { etcdMembers } from '../host/components/etcd.ts';
import { type KubeNode, notReadyReason } from '../kube/node-metadata.ts';
import { type BudgetRole, budgetRoleOf, budgetsOf, spentBy } from '../spec/budget.ts';
import { bringsNetwork } from '../spec/network-settings.ts';
import type { Spec } from '../spec/schema.ts';
import { isOpen } from '../spec/window.ts';
import type { Candidate } from './candidate.ts';
import { isDisruptive, type WaveHost } from './waves.ts';

export interface Situation {
  nowMs: number;
  /** The nodes that cannot be reached or are not Ready. */
  down: Set<string>;
  /** The hosts on which etcd was seen to run. */
  runningEtcd: Set<string>;
}

export interface Restrained {
  hosts: WaveHost[];
  deferred: Deferral[];
  /** How much of each role's budget is taken already. */
  spent: Record<BudgetRole, number>;
}

/** `live` is undefined while no API server answers. */
export function situationOf(spec: Spec, inspected: Candidate[], live?: Map<string, KubeNode>): Situation {
  const namesOf = (hosts: Candidate[]): Set<string> =>
    new Set(hosts.map(({ node }) => node.hostname_override));
  const reached = namesOf(inspected);
  const isDown = (name: string): boolean =>
    !reached.has(name) || Boolean(live && notReadyReason(live.get(name), bringsNetwork(spec)));
  return {
    nowMs: Date.now(),
    down: new Set(spec.nodes.map((node) => node.hostname_override).filter(isDown)),
    runningEtcd: namesOf(inspected.filter(({ facts }) => facts.units.etcd?.active)),
  };
}

function quorumRisk(host: WaveHost, spec: Spec, { runningEtcd }: Situation): string | undefined {
  const others = etcdMembers(spec)
    .map((node) => node.hostname_override)
    .filter((name) => name !== host.name);
  if (others.length < 2) return "etcd would lose quorum while it restarts; run 'keelson reconcile'";
  const absent = others.filter((name) => !runningEtcd.has(name));
  return absent.length > 0 ? `etcd is not known to run on ${absent.join(', ')}` : undefined;
}

export function restrain(changing: WaveHost[], spec: Spec, situation: Situation): Restrained {
  const { window } = spec.reconcile;
  const isClosed = window !== undefined && !isOpen(window, situation.nowMs);
  const budgets = budgetsOf(spec);
  const spent = spentBy(spec, situation.down);

  const reasonToWait = (host: WaveHost, change: Change): string | undefined => {
    // Its failure would end the run before the other hosts had their turn.
    const hindrance = host.hindrances?.find(({ component }) => component === change.subject);
    if (hindrance && ['install', 'start', 'restart'].includes(change.action))
      return hindrance.cause.replace(/\.$/, '');
    if (!isDisruptive(change)) return undefined;
    const risk =
      change.subject === 'etcd' && change.action === 'restart' && quorumRisk(host, spec, situation);
    if (risk) return risk;
    if (isClosed) return 'the maintenance window is closed';
    const role = budgetRoleOf(host.roles);
    // To restart something on a node that is down already takes nothing more away.
    if (situation.down.has(host.name) || spent[role] < budgets[role]) return undefined;
    return `${counted(spent[role], `${role} node is`, `${role} nodes are`)} down, which is all that the budget allows`;
  };

  const deferred: Deferral[] = [];
  const hosts = changing.flatMap((host) => {
    const changes = host.changes.filter((change) => {
      const reason = reasonToWait(host, change);
      if (reason) deferred.push({ host: host.name, subject: change.subject, reason });
      return !reason;
    });
    return changes.length > 0 ? { ...host, changes } : [];
  });
  return { hosts, deferred, spent };
}
