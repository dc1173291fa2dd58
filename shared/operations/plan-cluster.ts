import type { Takeover } from '../model/takeover.ts';
import type { PlanInput, Planned } from '../plan/input.ts';
import { makePlan } from '../plan/planner.ts';
import { isLinked } from '../spec/schema.ts';
import { planLinked } from './link/plan.ts';
import { planTakeover } from './takeover/plan.ts';

export function planCluster(input: PlanInput, takeover?: Takeover): Promise<Planned> {
  if (takeover) return planTakeover(input, takeover);
  return isLinked(input.draft) ? planLinked(input) : makePlan(input);
}
