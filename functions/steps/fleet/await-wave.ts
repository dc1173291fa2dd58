import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { pollSeconds } from '../../../shared/operations/fleet/waves.ts';
import type { Wave } from '../../../shared/store/fleet.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { Store } from '../../runtime/services.ts';
import { currentWave, requireCurrent, rolloutOf, withResults } from './rollout-context.ts';

const eventSchema = z.object({ poll: z.object({ since: z.number().default(() => Date.now()) }) });

function haltedError({ number, assignment, targets }: Wave, waveCount: number): PermanentError {
  const failed = targets.filter(({ status }) => status !== 'SUCCEEDED');
  return new PermanentError([
    {
      cause: `Wave ${number} of ${waveCount} failed on ${failed.length} of ${counted(targets.length, 'cluster')}, so no later wave was started.`,
      remedy:
        "Run 'keelson fleet apply' with the file corrected, or as it was, or with --skip for a cluster that is out of " +
        `order. 'keelson fleet show ${assignment.name}' lists them all.`,
    },
    ...failed.map(({ cluster, status, message }) => ({ host: cluster, cause: message ?? `${status}` })),
  ]);
}

/** Lets every execution of the wave end, and then fails if any of them did. */
export default defineStep(
  {
    name: 'await-wave',
    title: 'Await wave',
    polls: true,
    needs: [may.checkRollout, may.updateWaves],
  },
  async (event, services) => {
    const store = new Store(services);
    const { run } = await requireCurrent(store, rolloutOf(event));
    const waves = await store.fleet.waves(run.id);
    const stored = currentWave(waves);
    // An earlier attempt has recorded that the wave passed.
    if (!stored?.targets.some(({ executionId }) => executionId)) return { summary: 'passed', done: true };

    const wave = await withResults(store, stored);
    if (!isDeepStrictEqual(wave, stored)) await store.fleet.putWave(wave);
    const running = wave.targets.filter(({ status }) => status === 'RUNNING').length;
    if (running > 0) {
      const { since } = eventSchema.parse(event).poll;
      const waitSeconds = pollSeconds((Date.now() - since) / 1000);
      return { summary: `wave ${wave.number}: ${running} running`, done: false, since, waitSeconds };
    }
    if (wave.targets.some(({ status }) => status !== 'SUCCEEDED')) throw haltedError(wave, waves.length);
    return { summary: `wave ${wave.number} passed`, done: true };
  },
);
