import { planLinked } from '../link/plan.ts';
import { isLinked } from '../spec/schema.ts';
import { planTakeover } from '../takeover/plan.ts';
import type { Takeover } from '../takeover/stored.ts';
import { makePlan, type PlanInput, type Planned } from './planner.ts';

export function planCluster(input: PlanInput, takeover?: Takeover): Promise<Planned> {
  if (takeover) return planTakeover(input, takeover);
  return isLinked(input.draft) ? planLinked(input) : makePlan(input);
}
