import { z } from 'zod';
import { executionStatusSchema } from '../../shared/contract/execution.ts';
import { runOfInput } from '../../shared/store/workflows.ts';
import { conclude } from '../runtime/conclude.ts';
import { defineFunction } from '../runtime/definition.ts';
import * as may from '../runtime/may.ts';
import { Store } from '../runtime/services.ts';

/** The part that we use of EventBridge's "Step Functions Execution Status Change". */
const eventSchema = z.object({
  detail: z.object({
    executionArn: z.string(),
    status: executionStatusSchema.exclude(['RUNNING']),
    input: z.string().nullish(),
    error: z.string().nullish(),
    cause: z.string().nullish(),
  }),
});

const DEFAULT_CAUSES = {
  ABORTED: 'The execution was stopped.',
  TIMED_OUT: 'The execution timed out.',
  FAILED: 'The execution failed.',
};

/** Concludes a run whose execution ended without reaching its last step: stopped, timed out or broken. */
export default defineFunction(
  {
    name: 'finish',
    needs: [may.concludeRun],
  },
  async (event, services) => {
    const { executionArn, status, input, error, cause } = eventSchema.parse(event).detail;
    const reference = runOfInput(input ?? '{}');
    const run = reference && (await new Store(services).runs.get(reference));
    // An execution started by hand, with another's input, must not conclude that other.
    if (run?.executionArn !== executionArn || status === 'SUCCEEDED') return { summary: 'nothing to record' };
    await conclude(services, run, { status, failure: { message: cause || error || DEFAULT_CAUSES[status] } });
    return { summary: `${run.operation} of ${run.cluster}: ${status}` };
  },
);
