import type { BasedPlan } from '../../shared/plan/excess.ts';
import type { Store } from './services.ts';

/** Undefined unless `id` is a plan of this cluster that succeeded, and is still kept. */
export async function readShownPlan(
  store: Store,
  cluster: string,
  id: string,
): Promise<(BasedPlan & { clusterId: string }) | undefined> {
  const run = await store.runs.get({ cluster, id });
  if (run?.operation !== 'plan' || run.status !== 'SUCCEEDED') return undefined;
  const data = store.dataOf(run);
  const [plan, basis] = await Promise.all([data.plan(), data.basis()]);
  return plan && basis && { plan, basis, clusterId: run.clusterId };
}
