import { z } from 'zod';
import { HandedOver } from '../../../shared/base/errors.ts';
import * as may from '../../runtime/may.ts';
import { runStep } from '../../runtime/step.ts';

/** Of Step Functions' 25,000. The longest round takes about 14,000, and the rest is for retries. */
const MOST_EVENTS_BEFORE_A_ROUND = 5000;

const eventSchema = z.object({ round: z.object({ stage: z.string() }) });

/** Between two rounds, gives the run to a new execution if this one's history may not hold another. */
export default runStep(
  {
    name: 'hand-over',
    title: 'Hand over if the history is long',
    passes: ['run', 'round'],
    handsOver: true,
    needs: [may.updateRun, { review: ['rotate'], start: ['rotate'] }],
  },
  async (context, event) => {
    const { services, store } = context;
    const { workflows } = services;
    const { stage } = eventSchema.parse(event).round;
    let { run } = context;
    // Otherwise this call repeats one that was cut off. No run has a stage twice.
    if (!run.handedOverAt?.includes(stage)) {
      const events = (await workflows.history(run.executionArn, { limit: 1 }))?.items[0]?.id ?? 0;
      if (events <= MOST_EVENTS_BEFORE_A_ROUND) return { summary: `${events} events so far` };
      const handedOverAt = [...(run.handedOverAt ?? []), stage];
      const successor = workflows.locate(run.cluster, run.operation, `${run.id}-${handedOverAt.length + 1}`);
      await store.runs.update(run, { handedOverAt, ...successor });
      await services.flush();
      run = { ...run, ...successor };
    }
    await workflows.start(run);
    await context.report('done', 'a new execution goes on');
    throw new HandedOver(`The run goes on as ${run.executionArn}.`);
  },
);
