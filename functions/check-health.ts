import { summaryOfHealth } from '../shared/health/observe.ts';
import { lookAt } from '../shared/operations/repair/check.ts';
import { recordHealth } from './record-health.ts';
import { clusterStep } from './step.ts';

/** Succeeds whatever it finds. The cluster's conditions say what that was. */
export const handler = clusterStep(
  'check-health',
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
  { needsLock: false },
);
