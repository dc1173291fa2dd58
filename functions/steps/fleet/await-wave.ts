import { z } from 'zod';
import { PermanentError } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import type { Wave } from '../../../shared/model/rollout.ts';
import { pollSeconds } from '../../../shared/operations/fleet/waves.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { advance } from '../../runtime/rollouts/advance.ts';
import { present, Store } from '../../runtime/services.ts';
import { configurationCourse, requireCurrent, rolloutOf } from './rollout-context.ts';

const eventSchema = z.object({ poll: z.object({ since: z.number().default(() => Date.now()) }) });

function haltedError(name: string, { number, targets }: Wave, waveCount: number): PermanentError {
  const failed = targets.filter(({ status }) => status !== 'SUCCEEDED');
  return new PermanentError([
    {
      cause: `Wave ${number} of ${waveCount} failed on ${failed.length} of ${counted(targets.length, 'cluster')}, so no later wave was started.`,
      remedy:
        "Run 'keelson fleet apply' with the file corrected, or as it was, or with --skip for a cluster that is out of " +
        `order. 'keelson fleet show ${name}' lists them all.`,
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
    const { run, head } = await requireCurrent(store, rolloutOf(event));
    const { waves, begun, standing } = await advance(services, configurationCourse(run, false));
    const wave = present(waves[begun - 1], 'The wave');
    const running = wave.targets.filter(({ status }) => status === 'RUNNING').length;
    if (running > 0) {
      const { since } = eventSchema.parse(event).poll;
      const waitSeconds = pollSeconds((Date.now() - since) / 1000);
      return { summary: `wave ${wave.number}: ${running} running`, done: false, since, waitSeconds };
    }
    if (standing === 'failed') throw haltedError(head.name, wave, waves.length);
    return { summary: `wave ${wave.number} passed`, done: true };
  },
);
