import { z } from 'zod';
import {
  faultsOf,
  messageOf,
  PendingError,
  PermanentError,
  TransientError,
} from '../../shared/base/errors.ts';
import { OPERATIONS } from '../../shared/model/operations.ts';
import { type Run, runReferenceSchema } from '../../shared/model/run.ts';
import { type Batch, batchSchema, membersOf } from '../../shared/plan/batches.ts';
import type { NodeSpec } from '../../shared/spec/schema.ts';
import { supersededError } from '../../shared/store/clusters.ts';
import { defineStep, type Step, type StepDefinition } from './definition.ts';
import * as may from './may.ts';
import { StepContext } from './step-context.ts';

const eventSchema = z.object({ run: runReferenceSchema });

export interface StepOutput {
  /** One line for people. It must hold no secret: Step Functions keeps it. */
  summary: string;
}

/** Well under the 32,768 characters of a cause, and the size of a table item. */
const MAX_MESSAGE_LENGTH = 12_000;

export function reportError(context: StepContext, error: unknown, host?: string): Promise<void> {
  const state = error instanceof PermanentError ? 'failed' : 'waiting';
  return context.report(state, context.redact(messageOf(error)).slice(0, MAX_MESSAGE_LENGTH), host);
}

/** A copy with no secret in its message, and no stack or cause that could repeat one. */
function sanitised(context: StepContext, error: unknown): Error {
  const copy = new Error(context.redact(messageOf(error)).slice(0, MAX_MESSAGE_LENGTH));
  copy.name = error instanceof Error ? error.name : 'Error';
  if (!copy.name.startsWith('Keelson.') && error instanceof Error) {
    context.services.log('Unexpected error', {
      run: context.run.id,
      stack: context.redact(error.stack ?? ''),
    });
  }
  return copy;
}

/** Past its deadline a run ends as if it were cancelled: what it began on a host is ended by the next. */
async function withinTimeout<Result>(
  { startedAt, timeoutSeconds }: Run,
  work: () => Promise<Result>,
): Promise<Result> {
  if (timeoutSeconds === undefined) return work();
  const overdue = new PermanentError({
    cause: `The execution did not finish within the ${timeoutSeconds} s that the spec's timeouts allow.`,
    remedy: 'Run the command again, which goes on from here, or allow it more time.',
  });
  const leftMs = Date.parse(startedAt) + timeoutSeconds * 1000 - Date.now();
  if (leftMs <= 0) throw overdue;
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, leftMs, overdue);
  });
  return Promise.race([work(), deadline]).finally(() => clearTimeout(timer));
}

/** Whatever a step made of its hosts while their site's connector went away, it is not their doing. So it is repeated. */
async function unlessCut<Output>(context: StepContext, work: Promise<Output>): Promise<Output> {
  const [outcome] = await Promise.allSettled([work]);
  const isFinal = outcome.status === 'fulfilled' || outcome.reason instanceof PermanentError;
  if (!isFinal || !context.cutSite) return work;
  throw new TransientError({
    cause: `The connection to the site "${context.cutSite}" was lost.`,
    remedy: "Look at 'keelson site list', and run the command again.",
  });
}

/** A step of a cluster's run, which reports nothing by itself. */
export function runStep<Output extends StepOutput>(
  definition: StepDefinition,
  work: (context: StepContext, event: unknown) => Promise<Output>,
): Step<Output> {
  const { title, needs, needsLock = true } = definition;
  return defineStep({ ...definition, needs: [may.reportProgress, ...needs] }, async (event, services) => {
    const { run } = eventSchema.parse(event);
    const context = await StepContext.open(title, services, run);
    try {
      if (needsLock && OPERATIONS[context.run.operation].takesLock && !context.holdsLock)
        throw supersededError();
      return await withinTimeout(context.run, () => unlessCut(context, work(context, event)));
    } catch (error) {
      throw sanitised(context, error);
    } finally {
      context.close();
    }
  });
}

/** Reports the start and the end of some work, for the cluster or for one host. */
async function reported<Output extends StepOutput>(
  context: StepContext,
  host: string | undefined,
  work: () => Promise<Output>,
): Promise<Output> {
  await context.report('started', '', host);
  try {
    const output = await work();
    await context.report('done', output.summary, host);
    return output;
  } catch (error) {
    await reportError(context, error, host);
    throw error;
  }
}

/** A step that works on the cluster as a whole. Unless it says otherwise, it runs only under the lock. */
export function clusterStep<Output extends StepOutput>(
  definition: StepDefinition,
  work: (context: StepContext, event: unknown) => Promise<Output>,
): Step<Output> {
  return runStep(definition, (context, event) => reported(context, undefined, () => work(context, event)));
}

/** The worst of a batch's errors decides whether the step is retried. */
function worstOf(errors: unknown[]): unknown {
  const permanent = errors.filter((error) => error instanceof PermanentError);
  if (permanent.length > 0) return new PermanentError(permanent.flatMap(faultsOf));
  return errors.find((error) => !(error instanceof PendingError)) ?? errors[0];
}

interface HostTask {
  name: string;
  /** Returns a few words on what came of it. */
  work(): Promise<string>;
}

/** The same work for each node of a batch. */
export function tasksFor(
  batch: Batch,
  nodes: NodeSpec[],
  work: (node: NodeSpec, name: string) => Promise<string>,
): HostTask[] {
  return membersOf(batch, nodes).map((node) => ({
    name: node.hostname_override,
    work: () => work(node, node.hostname_override),
  }));
}

/** A step inside a Map. It works on all the hosts of its batch at once, and lets each of them finish. */
export function hostStep(
  definition: StepDefinition,
  tasksOf: (context: StepContext, batch: Batch) => Promise<HostTask[]>,
): Step {
  return runStep({ ...definition, output: '$', passes: ['run', 'batch'] }, async (context, event) => {
    const { batch } = z.object({ batch: batchSchema }).parse(event);
    const tasks = await tasksOf(context, batch);
    const results = await Promise.allSettled(
      tasks.map((task) => reported(context, task.name, async () => ({ summary: await task.work() }))),
    );
    const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
    if (errors.length > 0) throw worstOf(errors);
    const [only] = results;
    const isSingle = results.length === 1 && only?.status === 'fulfilled';
    return { summary: `${batch.label}: ${isSingle ? only.value.summary : 'done'}` };
  });
}
