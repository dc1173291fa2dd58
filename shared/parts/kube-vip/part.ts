import { nameOf } from '../../base/kube-object.ts';
import type { KubeVipSpec } from '../../spec/blocks/kube-vip.ts';
import { isLinked } from '../../spec/schema.ts';
import {
  type Part,
  type PartObservation,
  type PartPlan,
  type PartPlanInput,
  type PartsStored,
  type PartVerdict,
  throughApi,
} from '../part.ts';
import { objectsToApply, objectsToRemove } from './objects.ts';
import { kubeVipRbac } from './rbac.ts';
import { kubeVipVerdict } from './verdict.ts';

function notesOn({ bgp_enable, cp_enable, vip_leader_election }: KubeVipSpec): string[] {
  if (!bgp_enable || !cp_enable || vip_leader_election) return [];
  return [
    'Without kube_vip.vip_leader_election, a control plane whose API server has failed goes on announcing the ' +
      'virtual IP for as long as the machine is up.',
  ];
}

/** The objects in the cluster. The static Pods are planned with the other files of their hosts. */
export async function planKubeVip({ spec, kube }: PartPlanInput): Promise<PartPlan<PartsStored>> {
  if (isLinked(spec)) return { changes: [] };
  const settings = spec.kube_vip;
  const [applied, removed] = await Promise.all([
    settings ? objectsToApply(kube, settings) : [],
    kube ? objectsToRemove(kube, settings) : [],
  ]);
  return {
    changes: [
      ...applied.map((object) => ({ action: 'apply' as const, object: nameOf(object) })),
      ...removed.map((object) => ({ action: 'remove' as const, object: nameOf(object) })),
    ],
    notes: settings ? notesOn(settings) : [],
  };
}

/** Undefined for a cluster that has no virtual IP. */
export async function observeKubeVip({
  generation: { spec },
  kube,
}: PartObservation): Promise<PartVerdict | undefined> {
  return spec.kube_vip && !isLinked(spec) ? kubeVipVerdict(kube, spec, spec.kube_vip) : undefined;
}

export const kubeVipPart: Part = {
  name: 'KubeVip',
  plan: planKubeVip,
  objectsOf: ({ spec }) => (spec.kube_vip ? kubeVipRbac(spec.kube_vip) : []),
  // Its check would wait in vain for a control plane that is left out.
  isDue: ({ plan, generation, hasChanges }) =>
    hasChanges || (plan.skipped?.length ? 'kube-vip' in plan.waves : generation.spec.kube_vip !== undefined),
  observe: throughApi('KubeVip', observeKubeVip),
};
