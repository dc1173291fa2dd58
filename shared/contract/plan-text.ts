// The sentences of a plan that the command line and the console share.
import { counted } from './counted.ts';
import type { Eviction, Plan } from './plan.ts';

const MAX_LISTED = 20;

/** As in `a, b and 3 more`. */
export function someOf(names: string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export function listed(lines: string[], most = MAX_LISTED): string[] {
  const more = lines.length > most ? [`... and ${lines.length - most} more`] : [];
  return [...lines.slice(0, most), ...more];
}

/** Whether applying it is known to change nothing, not even what is stored. */
export function isEmpty({ hasChanges, differences, unknown }: Plan): boolean {
  return !hasChanges && !differences?.length && !unknown?.length;
}

/** For a plan that changes no host and no object. */
export function idleHeadline({ cluster, generation, differences, unknown, deferred, skipped }: Plan): string {
  const heading = `Plan for ${cluster}, against generation ${generation}`;
  if (unknown?.length) return `${heading}: incomplete, since not everything could be seen.`;
  if (differences?.length) return `${heading}: only the stored settings change.`;
  if (deferred?.length) return `${heading}: all that differs from the spec has to wait.`;
  if (skipped?.length) return `No changes to ${cluster}, leaving out ${skipped.join(', ')}.`;
  return `No changes: ${cluster} matches its spec.`;
}

export function describeRemovals({ removals, uncleaned = [] }: Plan): string[] {
  return removals.map((name) =>
    uncleaned.includes(name)
      ? `${name}: removed from the cluster, and NOT cleaned unless it answers by then`
      : `${name}: removed from the cluster, and cleaned`,
  );
}

export function describeEviction({ node, cause, pods, ignoresBudgets }: Eviction): {
  heading: string;
  pods: string[];
} {
  const how = ignoresBudgets ? 'whatever their disruption budgets' : 'within their disruption budgets';
  return {
    heading: `${node}: ${cause} evicts ${counted(pods.length, 'pod')}, ${how}`,
    pods: listed(pods.map(({ name, owner }) => (owner ? name : `${name} (nothing starts it again)`))),
  };
}

export function describeUnknown({ unknown = [] }: Plan): string[] {
  return listed(unknown.map(({ subject, reason }) => `${subject}. ${reason}`));
}
