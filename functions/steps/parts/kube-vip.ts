import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { grantRights, revokeUnusedRights } from '../../../shared/parts/kube-vip/objects.ts';
import { withoutPasswords } from '../../../shared/parts/kube-vip/passwords.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { pollingStep } from '../../runtime/polling-step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { provision } from '../hosts/provision-step.ts';

async function provisionWave(
  context: StepContext,
  { nodes, kube_vip = {} }: Spec,
  names: string[],
): Promise<void> {
  const provisionOne = async (node: NodeSpec): Promise<void> =>
    context.report('done', await provision(context, 'kube-vip', node), node.hostname_override);
  const wave = nodes.filter((node) => names.includes(node.hostname_override));
  const results = await Promise.allSettled(wave.map(provisionOne));
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  const faults = errors.flatMap((error) => (error instanceof PermanentError ? error.faults : []));
  if (faults.length > 0) {
    throw new PermanentError(
      faults.map((fault) => ({ ...fault, cause: withoutPasswords(fault.cause, kube_vip) })),
    );
  }
  if (errors.length > 0) throw errors[0];
}

/**
 * Each call puts the static Pod on one wave of control planes. Rights are granted before the first wave, and those
 * that only the old Pods needed are revoked after the last.
 */
export default pollingStep(
  {
    name: 'kube-vip',
    title: 'Apply kube-vip',
    needs: [may.dial, may.readKeys, may.readPlan],
  },
  async (context, { stage }) => {
    const [{ spec }, plan, kube] = await Promise.all([context.generation(), context.plan(), context.kube()]);
    const waves = plan.waves['kube-vip'] ?? [];
    const index = Number(stage);
    if (index === 0 && spec.kube_vip) await grantRights(kube, spec.kube_vip);
    await provisionWave(context, spec, waves[index] ?? []);

    const next = waves[index + 1];
    if (next) return { waiting: `next: ${next.join(', ')}`, stage: String(index + 1) };
    await revokeUnusedRights(kube, spec.kube_vip);
    return { done: spec.kube_vip ? `${counted(waves.flat().length, 'control plane')} changed` : 'removed' };
  },
);
