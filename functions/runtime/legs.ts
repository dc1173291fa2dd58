// Work on a node that may outlast a step, and must not begin again when the step is called again.

import { PendingError } from '../../shared/base/errors.ts';
import type { Passage } from '../../shared/model/node.ts';
import { supersededError } from '../../shared/store/clusters.ts';
import type { StepContext } from './step-context.ts';

/** Leaves the step time for the legs that follow. */
const ATTEMPT_MS = 240_000;

export interface Journey {
  readonly passage: Passage;
  note(changes: Partial<Passage>): Promise<void>;
  /** For a leg that waits. It ends this attempt once that has had its time. */
  yieldIfDue(): void;
}

/** Returns a few words on what came of it, or nothing. */
export type Leg = (journey: Journey) => Promise<string>;

export async function inLegs(
  context: StepContext,
  node: string,
  purpose: string,
  legs: Leg[],
): Promise<string> {
  const { run, cluster, state, store, services } = context;
  // Each round of a rotation has a revision of its own.
  const key = [run.id, cluster.revision, purpose].join(' ');
  const stored = (await state.node(node))?.passage;
  const attemptEnds = Date.now() + ATTEMPT_MS;
  const journey = {
    passage: stored?.key === key ? stored : { key, done: [], since: Date.now() },
    async note(changes: Partial<Passage>): Promise<void> {
      journey.passage = { ...journey.passage, ...changes };
      await state.updateNode(node, { passage: journey.passage });
      await services.flush();
    },
    yieldIfDue(): void {
      if (Date.now() > attemptEnds) throw new PendingError(`${node}: still waiting`);
    },
  };
  if (stored?.key !== key) await journey.note({});
  for (const leg of legs.slice(journey.passage.done.length)) {
    // A cancel does not stop a step, and a gate or a drain may have held this one for minutes.
    if ((await store.runs.get(run))?.status !== 'RUNNING') throw supersededError();
    const outcome = context.redact(await leg(journey));
    await journey.note({
      done: [...journey.passage.done, outcome],
      since: Date.now(),
      objections: undefined,
    });
  }
  return journey.passage.done.filter(Boolean).join('; ');
}
