import { z } from 'zod';
import { sha256 } from '../../shared/base/digest.ts';
import type { Step, StepDefinition } from './definition.ts';
import { reportError, runStep } from './step.ts';
import type { StepContext } from './step-context.ts';

/** What one call hands to the next, through the state machine. */
const pollSchema = z.object({
  stage: z.string().default(''),
  since: z.number().optional(),
  said: z.string().optional(),
});
const eventSchema = z.object({ poll: pollSchema });

const MAX_WAIT_SECONDS = 15;
const MAX_REASON_LENGTH = 2000;

export interface Poll {
  /** Empty in the first call, and then whatever the last call returned. */
  stage: string;
  /** Since this stage began. */
  elapsedSeconds: number;
}

/** `done` and `stage` are kept in the execution's history, and must hold no secret. */
export type PollResult = { done: string } | { waiting: string; stage: string };

/** A step that the state machine calls until it is done, so that no function is kept running in order to wait. */
export function pollingStep(
  definition: StepDefinition,
  work: (context: StepContext, poll: Poll) => Promise<PollResult>,
): Step {
  return runStep({ ...definition, polls: true }, async (context, event) => {
    const { stage, since, said } = eventSchema.parse(event).poll;
    if (since === undefined) await context.report('started', '');
    const elapsedSeconds = since === undefined ? 0 : (Date.now() - since) / 1000;
    const result = await work(context, { stage, elapsedSeconds }).catch(async (error: unknown) => {
      await reportError(context, error);
      throw error;
    });
    if ('done' in result) {
      await context.report('done', result.done);
      return { summary: context.redact(result.done), done: true };
    }

    const reason = context.redact(result.waiting).slice(0, MAX_REASON_LENGTH);
    const digest = sha256(reason).slice(0, 12);
    if (digest !== said) await context.report('waiting', reason);
    const isNewStage = since === undefined || result.stage !== stage;
    // Slower as time passes, so that a long wait stays far from the limit on an execution's history.
    const waitSeconds = isNewStage ? 1 : Math.min(Math.ceil(elapsedSeconds / 10), MAX_WAIT_SECONDS);
    return {
      summary: 'waiting',
      done: false,
      stage: result.stage,
      since: isNewStage ? Date.now() : since,
      said: digest,
      waitSeconds,
    };
  });
}
