import pMap from 'p-map';
import { z } from 'zod';
import { messageOf } from '../../../shared/base/errors.ts';
import { hasEnded, stagedSubject } from '../../../shared/contract/staged.ts';
import type { Staged, Wave } from '../../../shared/model/rollout.ts';
import { runReferenceSchema } from '../../../shared/model/run.ts';
import { isActive, standingAfter } from '../../../shared/operations/fleet/standing.ts';
import { pollSeconds } from '../../../shared/operations/fleet/waves.ts';
import { defineStep } from '../../runtime/definition.ts';
import * as may from '../../runtime/may.ts';
import { advance } from '../../runtime/rollouts/advance.ts';
import { redrive, shelfOf } from '../../runtime/rollouts/staged.ts';
import { type Services, Store } from '../../runtime/services.ts';
import { stagedCourse } from './staged-course.ts';

/** Each takes nine events of an execution's 25,000, and all of them less than the machine's time. */
const MAX_POLLS = 1000;
const MAX_WAIT_SECONDS = 20;
const THOROUGH_EVERY_MS = 60_000;

const NOTICES: Partial<Record<Staged['state'], string>> = {
  Halted: 'RolloutHalted',
  AwaitingApproval: 'RolloutAwaitsApproval',
  Succeeded: 'RolloutSucceeded',
};

const eventSchema = z.object({
  run: runReferenceSchema,
  poll: z.object({
    count: z.number().default(0),
    movedAt: z.number().default(0),
    thoroughAt: z.number().default(0),
  }),
});

/** Undefined if someone has steered it meanwhile. */
async function record(
  services: Services,
  before: Staged,
  changes: Partial<Staged>,
): Promise<Staged | undefined> {
  const wanted = { ...before, ...changes };
  if (wanted.state === before.state && wanted.message === before.message) return before;
  const finishedAt = hasEnded(wanted) ? new Date().toISOString() : undefined;
  const stored = await new Store(services).rollouts.replace({ ...wanted, finishedAt });
  const kind = stored && wanted.state !== before.state && NOTICES[wanted.state];
  const subject = stagedSubject(before.id);
  if (kind)
    await services.notify({
      cluster: subject,
      clusterId: subject,
      kind,
      message: `${before.title}: ${wanted.message}`,
    });
  return stored;
}

async function retire(store: Store, { id, task }: Staged, waves: Wave[]): Promise<void> {
  const shelved = task.kind === 'apply' ? waves.flatMap(({ targets }) => targets) : [];
  await pMap(shelved, ({ cluster }) => shelfOf(store, id, cluster).discardScratch(), { concurrency: 8 });
  await store.rollouts.retire(id);
}

/** Stays with a staged rollout for as long as something is under way. The schedule starts it again after that. */
export default defineStep(
  {
    name: 'advance-rollout',
    title: 'Advance rollout',
    polls: true,
    needs: [
      may.manageRollouts,
      may.concludeRun,
      may.readGeneration,
      may.readDraft,
      {
        put: ['CLUSTERS', 'RUNS#*', 'RUN#*'],
        delete: ['ROLLOUTS'],
        seal: ['spec'],
        start: ['converge', 'maintain', 'check'],
      },
    ],
  },
  async (event, services) => {
    const { run, poll } = eventSchema.parse(event);
    const store = new Store(services);
    const found = await store.rollouts.get(run.cluster.slice(stagedSubject('').length));
    if (found?.driver !== run.id) return { summary: 'another execution has it', done: true };

    const isThorough = Date.now() > poll.thoroughAt + THOROUGH_EVERY_MS;
    const decision = await advance(services, stagedCourse(store, found, isThorough)).catch(
      async (error: unknown) => {
        // Or whoever follows it would wait for an execution that has ended.
        if (found.state === 'Running')
          await record(services, found, {
            state: 'Waiting',
            message: `It could not be advanced, and is tried again. ${messageOf(error)}`,
          });
        throw error;
      },
    );
    const rollout = await record(services, found, {
      ...standingAfter(found, decision, Date.now()),
      reached: decision.begun,
    });
    const summary = `${rollout?.state ?? 'steered'}`;
    if (rollout && !isActive(rollout, decision, Date.now())) {
      if (hasEnded(rollout)) await retire(store, rollout, decision.waves);
      return { summary, done: true };
    }
    if (rollout && poll.count >= MAX_POLLS && (await redrive(services, rollout)))
      return { summary: 'handed over', done: true };
    const movedAt = decision.hasMoved || poll.count === 0 ? Date.now() : poll.movedAt;
    return {
      summary,
      done: false,
      count: poll.count + 1,
      movedAt,
      thoroughAt: isThorough ? Date.now() : poll.thoroughAt,
      waitSeconds: Math.min(pollSeconds((Date.now() - movedAt) / 1000), MAX_WAIT_SECONDS),
    };
  },
);
