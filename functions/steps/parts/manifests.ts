import { applyManifests } from '../../../shared/parts/manifests/apply.ts';
import { earlierManifests } from '../../../shared/parts/manifests/leftovers.ts';
import * as may from '../../runtime/may.ts';
import { pollingStep } from '../../runtime/polling-step.ts';

/** Applies the network plugin, upstream's other add-ons and the user's own, and removes what they have dropped. */
export default pollingStep(
  {
    name: 'manifests',
    title: 'Apply manifests',
    needs: [may.dial, may.readKeys, may.readPlan],
  },
  async (context, poll) => {
    const [generation, plan, kube] = await Promise.all([
      context.generation(),
      context.plan(),
      context.kube(),
    ]);
    const earlier = () => earlierManifests(context.state, context.cluster);
    return applyManifests({ kube, generation, plan, earlier }, poll);
  },
);
