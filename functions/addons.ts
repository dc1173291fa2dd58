import { addonChanges } from '../shared/addons/addons.ts';
import { pathOf } from '../shared/addons/object.ts';
import { counted } from '../shared/contract/counted.ts';
import { clusterStep } from './step.ts';

export const handler = clusterStep('addons', async (context) => {
  if ((await context.plan()).addons.every(({ part }) => part)) return { summary: 'no changes' };
  const kube = await context.kube();
  const changes = await addonChanges(kube, await context.generation());
  for (const { action, object } of changes) {
    await (action === 'apply' ? kube.apply(pathOf(object), object) : kube.delete(pathOf(object)));
  }
  return { summary: `${counted(changes.length, 'object')} changed` };
});
