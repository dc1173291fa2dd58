// Holds a run to the plan that was shown. It may do less, since a repair may have come between.

import type { Fault } from '../base/errors.ts';
import type { Change, Plan } from '../contract/plan.ts';
import { listed } from '../contract/plan-text.ts';
import type { Basis } from '../model/basis.ts';
import { differingNames } from './basis.ts';
import { isDisruptive } from './waves.ts';

export interface BasedPlan {
  plan: Plan;
  basis: Basis;
}

function isCovered(change: Change, shown: Change[]): boolean {
  return shown.some(
    ({ subject, action }) =>
      subject === change.subject && (action === change.action || !isDisruptive(change)),
  );
}

/** Pods come and go, so they are compared by what runs them. */
function deedsOf(plan: Plan): string[] {
  const { lost = [], joining = [], leaving = [] } = plan.etcdMembers ?? {};
  const each = (names: string[] | undefined, deed: (name: string) => string): string[] =>
    (names ?? []).map(deed);
  return [
    ...plan.addons.map(({ action, object }) => `${action} ${object}`),
    ...each(plan.removals, (name) => `remove the node ${name}`),
    ...each(plan.uncleaned, (name) => `leave ${name} uncleaned`),
    ...each(plan.skipped, (name) => `leave ${name} out`),
    ...each(plan.prunes, (name) => `erase ${name}`),
    ...each(plan.drains, (name) => `drain ${name}`),
    ...each([...lost, ...leaving], (name) => `remove the etcd member ${name}`),
    ...each(joining, (name) => `add the etcd member ${name}`),
    ...(plan.evictions ?? []).flatMap(({ node, pods }) =>
      pods.map(({ name, owner }) => `evict ${owner ? `the pods of ${owner}` : name} from ${node}`),
    ),
    ...(plan.rotations ?? []).map(({ kind }) => `rotate ${kind}`),
    ...(plan.unknown ?? []).map(({ subject }) => `go on without having seen ${subject}`),
  ];
}

/** What `own` does that `shown` did not say. */
export function excessOver(shown: Plan, own: Plan): string[] {
  const shownChanges = new Map(shown.hosts.map(({ name, changes }) => [name, changes]));
  const shownDeeds = new Set(deedsOf(shown));
  return [
    ...own.hosts.flatMap(({ name, changes }) =>
      changes
        .filter((change) => !isCovered(change, shownChanges.get(name) ?? []))
        .map(({ action, subject }) => `${action} ${subject} on ${name}`),
    ),
    ...new Set(deedsOf(own).filter((deed) => !shownDeeds.has(deed))),
  ];
}

export function excessFaults(shown: BasedPlan, own: BasedPlan): Fault[] {
  const remedy = 'Nothing was changed. Look at a new plan, and apply that.';
  const changed = [
    ...(shown.plan.generation === own.plan.generation ? [] : ["the cluster's generation"]),
    ...differingNames(shown.basis.spec, own.basis.spec),
    ...differingNames(shown.basis.resolved, own.basis.resolved),
  ];
  if (changed.length > 0)
    return [{ cause: `This has changed since the plan was shown: ${changed.join(', ')}.`, remedy }];
  const excess = excessOver(shown.plan, own.plan);
  if (excess.length === 0) return [];
  const heading = 'The cluster has changed since the plan was shown. This run would also:';
  return [{ cause: [heading, ...listed(excess)].join('\n    '), remedy }];
}
