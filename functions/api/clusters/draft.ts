import { differingNames, specBasis } from '../../../shared/plan/basis.ts';
import type { Problem } from '../../../shared/spec/problem.ts';
import type { Spec } from '../../../shared/spec/schema.ts';
import { IS_FLEET_FILE } from '../../../shared/validate/checks/fleet.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { readShownPlan } from '../../runtime/shown-plan.ts';
import { parseRequestedSpec, type Sender } from './stored-secrets.ts';

/** Refuses at once a request that is not the one that was planned. The run compares the rest, under the lock. */
export async function requireSameAsPlanned(
  store: Store,
  name: string,
  id: string,
  draft: Spec,
): Promise<void> {
  const [shown, cluster] = await Promise.all([readShownPlan(store, name, id), store.clusters.get(name)]);
  if (!shown)
    throw new Refusal(409, 'NoSuchPlan', `"${id}" is no finished plan of "${name}". Make a new plan.`);
  const { generation } = shown.plan;
  if (generation !== (cluster?.generation ?? 0) || (generation > 0 && shown.clusterId !== cluster?.id))
    throw new Refusal(
      409,
      'GenerationChanged',
      'The cluster has changed since this plan. Look at a new plan.',
    );
  const changed = differingNames(shown.basis.spec, specBasis(draft));
  if (changed.length === 0) return;
  throw new Refusal(
    409,
    'PlanOutdated',
    `The spec, or a file or variable that it refers to, has changed since this plan: ${changed.join(', ')}. Nothing was applied. Look at a new plan.`,
  );
}

export function invalidSpec(problems: Problem[], what = 'spec'): Refusal {
  const errors = problems.flatMap(({ severity, path, message }) =>
    severity === 'error' ? { path, message } : [],
  );
  return new Refusal(400, 'InvalidSpec', `The ${what} is not valid.`, errors.slice(0, 100));
}

export async function draftFrom(sender: Sender, name: string, document: unknown): Promise<Spec> {
  const { ok, spec, problems } = await parseRequestedSpec(sender, document);
  if (!ok || !spec) throw invalidSpec(problems);
  if (spec.fleet) throw new Refusal(400, 'InvalidSpec', IS_FLEET_FILE);
  if ((spec.cluster_name ?? name) !== name) {
    throw new Refusal(
      400,
      'InvalidSpec',
      `The spec's cluster_name is "${spec.cluster_name}", not "${name}".`,
    );
  }
  return { ...spec, cluster_name: name };
}
