import { isExpected } from '../base/errors.ts';
import type { PartCondition } from '../contract/cluster.ts';
import type { PartName, Plan } from '../contract/plan.ts';
import type { Generation } from '../model/generation.ts';
import { agentPart } from './agent/part.ts';
import { fluxPart } from './flux/part.ts';
import { kubeVipPart } from './kube-vip/part.ts';
import { manifestsPart } from './manifests/part.ts';
import { type Part, type PartPlanInput, type PartsStored, unobserved } from './part.ts';

export const PARTS: Part[] = [manifestsPart, agentPart, kubeVipPart, fluxPart];

export interface PartsPlan extends Required<Pick<Plan, 'addons' | 'prunes' | 'notes' | 'unknown'>> {
  stored: PartsStored;
}

export async function planParts(input: PartPlanInput): Promise<PartsPlan> {
  const plans = await Promise.all(
    PARTS.map(async ({ name, plan }) => ({ part: name, ...(await plan(input)) })),
  );
  return {
    stored: Object.assign({}, ...plans.map(({ stored }) => stored)),
    addons: plans.flatMap(({ part, changes }) => changes.map((change) => ({ ...change, part }))),
    prunes: plans.flatMap(({ prunes = [] }) => prunes),
    unknown: plans.flatMap(({ unknown = [] }) => unknown),
    notes: plans.flatMap(({ notes = [] }) => notes),
  };
}

/** A part's step runs if the cluster has that part, or if something of it is left to remove. */
export function partsToApply(plan: Plan, generation: Generation): Partial<Record<PartName, boolean>> {
  const entries = PARTS.map(({ name, isDue }) => [
    name,
    isDue({ plan, generation, hasChanges: plan.addons.some(({ part }) => part === name) }),
  ]);
  return Object.fromEntries(entries);
}

export async function observeParts(input: Parameters<Part['observe']>[0]): Promise<PartCondition[]> {
  const conditions = PARTS.map(async ({ name, observe }) => {
    const found = await observe(input).catch((error: unknown) => {
      if (!isExpected(error)) throw error;
      return unobserved(error.message);
    });
    const seen = { observedGeneration: input.cluster.generation, observedAt: new Date().toISOString() };
    return found ? [{ type: name, ...found, ...seen }] : [];
  });
  return (await Promise.all(conditions)).flat();
}
