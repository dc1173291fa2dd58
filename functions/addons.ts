import { counted } from '../shared/contract/counted.ts';
import { isClusterUnseen } from '../shared/contract/plan.ts';
import { addonChanges, applyAddonChanges } from '../shared/parts/addons/addons.ts';
import { clusterStep } from './step.ts';

export const handler = clusterStep('addons', async (context) => {
  const plan = await context.plan();
  if (!isClusterUnseen(plan) && plan.addons.every(({ part }) => part)) return { summary: 'no changes' };
  const kube = await context.kube();
  const changes = await addonChanges(kube, {
    ...(!context.run.repair && { departed: [] }),
    ...(await context.generation()),
  });
  await applyAddonChanges(kube, changes);
  return { summary: `${counted(changes.length, 'object')} changed` };
});
