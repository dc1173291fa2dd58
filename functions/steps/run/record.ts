import { z } from 'zod';
import type { Failure } from '../../../shared/contract/execution.ts';
import { runReferenceSchema } from '../../../shared/model/run.ts';
import { caughtSchema, messageFrom } from '../../runtime/caught-error.ts';
import { conclude } from '../../runtime/conclude.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { present, Store } from '../../runtime/services.ts';

const eventSchema = z.object({ run: runReferenceSchema, error: caughtSchema.optional() });

/** The last step of every machine, whether the others succeeded or not. */
export default defineStep(
  {
    name: 'record',
    title: 'Record result',
    needs: [
      may.concludeRun,
      may.forgetCluster,
      may.deleteCopies,
      may.deleteAgent,
      may.dismissAgents,
      { query: ['PROGRESS#*'] },
    ],
  },
  async (event, services) => {
    const { run: reference, error } = eventSchema.parse(event);
    const { runs } = new Store(services);
    const run = present(await runs.get(reference), `Execution ${reference.id}`);
    if (!error) {
      await conclude(services, run, { status: 'SUCCEEDED' });
      return { summary: `${run.operation} of ${run.cluster} succeeded` };
    }

    const recent = (await runs.progress(run, { newestFirst: true, limit: 200 })).items;
    // The first failure is the cause. Verify repeats those of the parts.
    const failed =
      recent.findLast(({ state }) => state === 'failed') ?? recent.find(({ state }) => state === 'waiting');
    const failure: Failure = { step: (failed ?? recent[0])?.step, message: messageFrom(error) };
    await conclude(services, run, { status: 'FAILED', failure });
    return {
      summary: `${run.operation} of ${run.cluster} failed`,
      error: error.Error,
      cause: failure.message,
    };
  },
);
