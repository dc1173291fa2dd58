import { counted } from '../../../shared/contract/counted.ts';
import { isClusterUnseen } from '../../../shared/contract/plan.ts';
import { addonChanges, applyAddonChanges } from '../../../shared/parts/addons/addons.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

export default clusterStep(
  {
    name: 'addons',
    title: 'Apply add-ons',
    needs: [may.dial, may.readKeys, may.readPlan],
  },
  async (context) => {
    const plan = await context.plan();
    if (!isClusterUnseen(plan) && plan.addons.every(({ part }) => part)) return { summary: 'no changes' };
    const kube = await context.kube();
    const changes = await addonChanges(
      kube,
      {
        ...(!context.run.repair && { departed: [] }),
        ...(await context.generation()),
      },
      context.cluster.bindings,
    );
    await applyAddonChanges(kube, changes);
    return { summary: `${counted(changes.length, 'object')} changed` };
  },
);
