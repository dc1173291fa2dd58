import pMap from 'p-map';
import { counted } from '../../../shared/contract/counted.ts';
import type { Target } from '../../../shared/store/fleet.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { Store } from '../../runtime/services.ts';
import { startRun } from '../../runtime/start-run.ts';
import { currentWave, requireCurrent, rolloutOf } from './rollout-context.ts';

/** Starts `configure` for each cluster of the next wave, if there is one. A repeat finds the same executions. */
export default defineStep(
  {
    name: 'start-wave',
    title: 'Start wave',
    output: '$.wave',
    needs: [
      may.checkRollout,
      may.updateWaves,
      may.concludeRun,
      { get: ['REQUESTS#*'], put: ['REQUESTS#*', 'RUNS#*'], start: ['configure'] },
    ],
  },
  async (event, services) => {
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
  },
);
