import { summaryOfHealth } from '../../../shared/health/observe.ts';
import { lookAt } from '../../../shared/operations/repair/check.ts';
import * as may from '../../runtime/may.ts';
import { recordHealth } from '../../runtime/record-health.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Succeeds whatever it finds. The cluster's conditions say what that was. */
export default clusterStep(
  {
    name: 'check-health',
    title: 'Check health',
    needsLock: false,
    needs: [may.dial, may.readKeys, may.readAgent, may.listNodes, may.updateNodes, may.updateCluster],
  },
  async (context) => {
    const { cluster, state, store } = context;
    const [generation, keys] = await Promise.all([
      context.generation(),
      cluster.linked ? undefined : context.keys(),
    ]);
    const connections = context.connections(generation.spec);
    const { health } = await lookAt({ cluster, state, generation, keys, home: store }, connections);
    await recordHealth(context, health);
    return { summary: summaryOfHealth(health) };
  },
);
