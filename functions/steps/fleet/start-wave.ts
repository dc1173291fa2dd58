import { counted } from '../../../shared/contract/counted.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { advance } from '../../runtime/rollouts/advance.ts';
import { Store } from '../../runtime/services.ts';
import { configurationCourse, requireCurrent, rolloutOf } from './rollout-context.ts';

/** Starts `configure` for each cluster of the next wave, if there is one. A repeat finds the same executions. */
export default defineStep(
  {
    name: 'start-wave',
    title: 'Start wave',
    output: '$.wave',
    needs: [may.checkRollout, may.updateWaves, may.concludeRun, { put: ['RUNS#*'], start: ['configure'] }],
  },
  async (event, services) => {
    const store = new Store(services);
    const { run } = await requireCurrent(store, rolloutOf(event));
    const { waves, begun, standing } = await advance(services, configurationCourse(run, true));
    if (standing === 'done') return { summary: 'no wave is left', isStarted: false };
    const size = waves[begun - 1]?.targets.length ?? 0;
    return { summary: `wave ${begun} of ${waves.length}: ${counted(size, 'cluster')}`, isStarted: true };
  },
);
