import type { Change, Plan } from '../contract/plan.ts';
import { listed } from '../contract/plan-text.ts';
import type { Spec } from '../spec/schema.ts';
import { isDisruptive } from './waves.ts';

export function interrupts(change: Change): boolean {
  return change.phase !== 'prepare' && isDisruptive(change);
}

/** `serving` are the changing hosts on which all is well. To mend any other takes nothing away. */
export function planGates(
  { upgrade_strategy: { gates = [] } }: Spec,
  {
    hosts,
    evictions = [],
    removals,
    uncleaned = [],
  }: Pick<Plan, 'hosts' | 'evictions' | 'removals' | 'uncleaned'>,
  { serving, isApiSeen }: { serving: Set<string>; isApiSeen: boolean },
): { gated: string[]; notes: string[] } {
  const interrupted = hosts.filter(
    ({ name, changes }) =>
      serving.has(name) && (changes.some(interrupts) || evictions.some(({ node }) => node === name)),
  );
  const gated = [
    ...interrupted.map(({ name }) => name),
    ...removals.filter((name) => !uncleaned.includes(name)),
  ];
  if (gates.length === 0 || gated.length === 0) return { gated: [], notes: [] };
  if (!isApiSeen) return { gated: [], notes: ['The gates cannot be asked, since no API server answers.'] };
  const names = gates.map(({ name }) => name).join(', ');
  return {
    gated,
    notes: [`The gates (${names}) have to pass before and after each of: ${listed(gated).join(', ')}.`],
  };
}
