import pMap from 'p-map';
import {
  hasEnded,
  type StagedDetail,
  stagedDetailSchema,
  stagedSummarySchema,
} from '../../../shared/contract/staged.ts';
import type { Staged, Target } from '../../../shared/model/rollout.ts';
import { newRunId } from '../../../shared/model/run.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { createStaged, redrive, shelfOf } from '../../runtime/rollouts/staged.ts';
import type { Store } from '../../runtime/services.ts';
import type { CallOf, Handlers } from '../handler.ts';
import { noSuchStaged } from './lookup.ts';
import { propose } from './propose.ts';

async function requireStaged(store: Store, id: string): Promise<Staged> {
  const rollout = await store.rollouts.get(id);
  if (!rollout) throw noSuchStaged(id);
  return rollout;
}

async function detailOf(store: Store, rollout: Staged): Promise<StagedDetail> {
  const waves = await store.rollouts.waves(rollout.id);
  return stagedDetailSchema.parse({ ...rollout, waves: waves.map(({ targets }) => targets) });
}

/** A cluster that failed has another turn, and soaks afresh. */
function resumed(target: Target, skip: string[]): Target {
  const { cluster, state, changedAt } = target;
  if (skip.includes(cluster) && state !== 'Passed' && state !== 'Running')
    return { ...target, state: 'Skipped', waitsFor: undefined, message: 'It is skipped on request.' };
  if (state !== 'Failed') return target;
  return {
    ...target,
    state: 'Pending',
    message: undefined,
    refusedAt: undefined,
    changedAt: changedAt && Date.now(),
  };
}

async function resumeWaves(store: Store, id: string, skip: string[]): Promise<void> {
  const waves = await store.rollouts.waves(id);
  const states = new Map(
    waves.flatMap(({ targets }) => targets.map(({ cluster, state }) => [cluster, state])),
  );
  for (const name of skip) {
    if (!states.has(name))
      throw new Refusal(404, 'NotFound', `The rollout has no cluster "${name}" to skip.`);
    if (states.get(name) === 'Running')
      throw new Refusal(
        409,
        'Busy',
        `"${name}" has an execution under way. Let it end, or cancel it, first.`,
      );
  }
  for (const wave of waves) {
    const targets = wave.targets.map((target) => resumed(target, skip));
    if (targets.every((target, index) => target === wave.targets[index])) continue;
    if (!(await store.rollouts.replaceWave(id, { ...wave, targets }))) return resumeWaves(store, id, skip);
  }
}

async function changesFor(
  { store, caller, body }: CallOf<'steerStaged'>,
  rollout: Staged,
): Promise<Partial<Staged>> {
  const { id, state, reached, policy: name, task } = rollout;
  const refuseUnless = (isAllowed: boolean): void => {
    if (!isAllowed)
      throw new Refusal(
        409,
        'WrongState',
        `The rollout ${id} is ${state}, so there is nothing to ${body.action}.`,
      );
  };
  refuseUnless(!hasEnded(rollout));
  switch (body.action) {
    case 'pause':
      refuseUnless(state !== 'Halted');
      return { state: 'Paused', message: `Paused by ${caller}. 'keelson fleet resume ${id}' goes on.` };
    case 'approve':
      refuseUnless(state === 'AwaitingApproval');
      return { state: 'Running', message: `Approved by ${caller}.`, approved: reached };
    case 'resume':
      await resumeWaves(store, id, body.skip);
      return { state: 'Running', message: `Resumed by ${caller}.`, resumedAt: Date.now() };
    case 'cancel': {
      const policy = name && (await store.rollouts.policy(name));
      if (policy)
        await store.rollouts.putPolicy({
          ...policy,
          declined: task.pairings.map(({ kubernetes }) => kubernetes),
        });
      return { state: 'Cancelled', message: `Cancelled by ${caller}.`, finishedAt: new Date().toISOString() };
    }
  }
}

export const stagedHandlers = {
  async listStaged({ store, rights, query }) {
    const { items, next } = await store.rollouts.list(query);
    const shown = items.filter(({ selectors }) => rights.coversSelectors('viewer', selectors));
    return { items: stagedSummarySchema.array().parse(shown), next };
  },

  async planStaged(call) {
    return (await propose(call, call.body)).preview;
  },

  async startStaged(call) {
    const { services, store, caller, body } = call;
    const { task, selectors, preview, members } = await propose(call, body);
    if ((body.expectedDigest ?? preview.digest) !== preview.digest)
      throw new Refusal(409, 'PlanChanged', 'The fleet has changed since the preview. Look at a new one.');
    if (!preview.clusters.some(({ wave }) => wave))
      throw new Refusal(409, 'NothingToDo', 'No cluster would change.');
    const id = newRunId();
    await store.audit.record(undefined, {
      action: 'start rollout',
      by: caller,
      detail: `${id}: ${preview.title}`,
    });
    await pMap(members, ([name, { draft }]) => draft && shelfOf(store, id, name).putDraft(draft), {
      concurrency: 8,
    });
    const origin = {
      id,
      task,
      selector: body.selector,
      selectors,
      requestedBy: caller,
      ignoresWindows: body.ignoreWindows,
    };
    return detailOf(
      store,
      await createStaged(services, origin, preview, (name) => members.get(name)?.target ?? {}),
    );
  },

  async getStaged({ store, params }) {
    return detailOf(store, await requireStaged(store, params.id));
  },

  async steerStaged(call) {
    const { services, store, caller, params, body } = call;
    for (;;) {
      const rollout = await requireStaged(store, params.id);
      const steered = await redrive(services, { ...rollout, ...(await changesFor(call, rollout)) });
      if (!steered) continue;
      await store.audit.record(undefined, {
        action: `${body.action} rollout`,
        by: caller,
        detail: params.id,
      });
      return detailOf(store, steered);
    }
  },
} satisfies Partial<Handlers>;
