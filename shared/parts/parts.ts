import { isExpected } from '../base/errors.ts';
import type { PartCondition } from '../contract/cluster.ts';
import type { PartName, Plan } from '../contract/plan.ts';
import type { Generation } from '../model/generation.ts';
import { observeAgent, planAgent } from './agent/part.ts';
import { observeFlux, planFlux } from './flux/part.ts';
import { planPins, withPins } from './flux/pins.ts';
import { observeKubeVip, planKubeVip } from './kube-vip/part.ts';
import { observeManifests, planManifests } from './manifests/part.ts';
import type { PartObservation, PartPlan, PartPlanInput, PartVerdict } from './part.ts';

export interface PartsPlan extends Required<Pick<Plan, 'addons' | 'prunes' | 'notes' | 'unknown'>> {
  stored: Pick<Generation, 'manifests' | 'agent' | 'flux' | 'fleet'>;
}

export async function planParts(input: PartPlanInput): Promise<PartsPlan> {
  const fleet = await planPins(input);
  const [manifests, agent, kubeVip, flux] = await Promise.all([
    planManifests(input),
    planAgent(input),
    planKubeVip(input),
    planFlux({ ...input, spec: withPins(input.spec, input.cluster.name, fleet.pins) }),
  ]);
  const plans: [PartName, PartPlan<unknown>][] = [
    ['Addons', manifests],
    ['Agent', agent],
    ['KubeVip', kubeVip],
    ['Flux', flux],
  ];
  return {
    stored: {
      ...(manifests.stored && { manifests: manifests.stored }),
      ...(agent.stored && { agent: agent.stored }),
      ...(flux.stored && { flux: flux.stored }),
      ...(fleet.pins.length > 0 && { fleet: fleet.pins }),
    },
    addons: plans.flatMap(([part, { changes }]) => changes.map((change) => ({ ...change, part }))),
    prunes: plans.flatMap(([, { prunes = [] }]) => prunes),
    unknown: plans.flatMap(([, { unknown = [] }]) => unknown),
    notes: [...fleet.notes, ...plans.flatMap(([, { notes = [] }]) => notes)],
  };
}

/** With no API server to ask, only the agent can be judged. */
export async function observeParts(
  input: Omit<PartObservation, 'kube'> & Partial<PartObservation>,
): Promise<PartCondition[]> {
  const { cluster, kube } = input;
  const unobserved = (message: string): PartVerdict => ({
    status: 'Unknown',
    reason: 'NotObserved',
    message,
  });
  const throughApi = async (
    type: PartName,
    observe: typeof observeFlux,
  ): Promise<PartVerdict | undefined> => {
    if (kube) return observe({ ...input, kube });
    return cluster.parts?.some((part) => part.type === type)
      ? unobserved('No API server answered.')
      : undefined;
  };
  const verdicts: [PartName, Promise<PartVerdict | undefined>][] = [
    ['Addons', throughApi('Addons', observeManifests)],
    ['Agent', observeAgent(input)],
    ['KubeVip', throughApi('KubeVip', observeKubeVip)],
    ['Flux', throughApi('Flux', observeFlux)],
  ];
  const conditions = verdicts.map(async ([type, verdict]) => {
    const found = await verdict.catch((error: unknown) => {
      if (!isExpected(error)) throw error;
      return unobserved(error.message);
    });
    return found
      ? [{ type, ...found, observedGeneration: cluster.generation, observedAt: new Date().toISOString() }]
      : [];
  });
  return (await Promise.all(conditions)).flat();
}
