import { retireRkeObjects, withdrawKeelsonObjects } from '../../../shared/operations/takeover/cluster.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Takes out of the cluster what belongs to the installer that leaves it. */
export default clusterStep(
  {
    name: 'takeover-objects',
    title: "Remove the other installer's objects",
    needs: [may.dial, may.readKeys],
  },
  async (context) => {
    if (!(await context.state.keys())) return { summary: 'the takeover never got this far' };
    const kube = await context.kube();
    if (context.run.operation === 'handback') {
      await withdrawKeelsonObjects(kube);
      return { summary: "Keelson's bindings and marks are removed" };
    }
    await retireRkeObjects(kube);
    return { summary: "RKE's state, its jobs and the rights of its shared kubelet identity are removed" };
  },
);
