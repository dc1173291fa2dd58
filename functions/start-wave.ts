import pMap from 'p-map';
import { counted } from '../shared/contract/counted.ts';
import type { Target } from '../shared/store/fleet.ts';
import { currentWave, requireCurrent, rolloutOf } from './rollout-context.ts';
import { type Handler, Store } from './services.ts';
import { startRun } from './start-run.ts';

/** Starts `configure` for each cluster of the next wave, if there is one. A repeat finds the same executions. */
export const handler: Handler = async (event, services) => {
  const store = new Store(services);
  const { run } = await requireCurrent(store, rolloutOf(event));
  const waves = await store.fleet.waves(run.id);
  const wave = currentWave(waves);
  if (!wave) return { summary: 'no wave is left', isStarted: false };

  const start = async (target: Target): Promise<Target> => {
    const { id } = await startRun(services, {
      cluster: target.cluster,
      operation: 'configure',
      requestedBy: run.requestedBy,
      expectedGeneration: target.expectedGeneration,
      assignment: wave.assignment,
      idempotencyKey: `rollout-${run.id}`,
      resolveClusterId: async () => target.clusterId,
    });
    return { ...target, executionId: id, status: 'RUNNING' };
  };
  await store.fleet.putWave({ ...wave, targets: await pMap(wave.targets, start, { concurrency: 8 }) });
  return {
    summary: `wave ${wave.number} of ${waves.length}: ${counted(wave.targets.length, 'cluster')}`,
    isStarted: true,
  };
};
