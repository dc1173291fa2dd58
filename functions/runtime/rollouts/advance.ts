// Moves a rollout on by what can be done now. Any number may do so at once, and be killed at any point.
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Target, Wave } from '../../../shared/model/rollout.ts';
import { newRunId, type Run } from '../../../shared/model/run.ts';
import { type Decision, decide, type Rules } from '../../../shared/operations/fleet/engine.ts';
import { Refusal } from '../refusal.ts';
import type { RunRequest } from '../run-request.ts';
import { type Services, Store } from '../services.ts';
import { startRun } from '../start-run.ts';

const MAX_MESSAGE_LENGTH = 800;

export interface Course extends Omit<Rules, 'newRunId'> {
  id: string;
  /** The run for a target's order. Without it, none is started. */
  requestFor?(target: Target, wave: Wave): Promise<Omit<RunRequest, 'cluster'>>;
}

function resultOf(
  { order }: Target,
  { status, failure, generation, startedAt, finishedAt = '' }: Run,
): Partial<Target> {
  if (status === 'RUNNING') return {};
  if (status !== 'SUCCEEDED') {
    const refusedAt = status === 'FAILED' && generation === undefined ? Date.parse(startedAt) : undefined;
    return { status, message: failure?.message.slice(0, MAX_MESSAGE_LENGTH), refusedAt };
  }
  if (order?.purpose === 'look') return { status, lookedAt: Date.parse(startedAt) };
  return {
    status,
    changedAt: Date.parse(finishedAt),
    ...(order?.purpose === 'patch' && { isPatched: true }),
  };
}

/** The wave, with the results of the executions that have ended since it was stored. */
export async function withResults(store: Store, wave: Wave): Promise<Wave> {
  const complete = async (target: Target): Promise<Target> => {
    const { cluster, executionId: id, status } = target;
    const run = id && status === 'RUNNING' ? await store.runs.get({ cluster, id }) : undefined;
    return run ? { ...target, ...resultOf(target, run) } : target;
  };
  return { ...wave, targets: await pMap(wave.targets, complete, { concurrency: 16 }) };
}

/** A run's id is stored before the run is started, so it is started once however often this is tried. */
async function startClaimed(services: Services, course: Course, wave: Wave): Promise<Wave> {
  const start = async (target: Target): Promise<Target> => {
    const { isClaimed, ...started } = target;
    if (!isClaimed || !course.requestFor) return target;
    const request = {
      ...(await course.requestFor(target, wave)),
      cluster: target.cluster,
      id: target.executionId,
    };
    // One that could not be started has that as its result.
    await startRun(services, request).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
    });
    return started;
  };
  return { ...wave, targets: await pMap(wave.targets, start, { concurrency: 8 }) };
}

function isSame(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

/** `hasMoved` says whether anything came of it. */
export async function advance(services: Services, course: Course): Promise<Decision & { hasMoved: boolean }> {
  const store = new Store(services);
  const stored = await store.rollouts.waves(course.id);
  const current = await pMap(stored, (wave) => withResults(store, wave), { concurrency: 1 });
  const decision = await decide(current, { ...course, newRunId });
  let hasMoved = false;
  for (const [index, decided] of decision.waves.entries()) {
    const isUnchanged = isSame(decided, stored[index]);
    const wave = isUnchanged ? decided : await store.rollouts.replaceWave(course.id, decided);
    // Another writer has been at it, so this decision rests on what is no longer so.
    if (!wave) return { ...decision, standing: 'busy', hasMoved: true };
    hasMoved ||= !isUnchanged;
    if (!wave.targets.some(({ isClaimed }) => isClaimed)) continue;
    await services.flush();
    await store.rollouts.replaceWave(course.id, await startClaimed(services, course, wave));
  }
  return { ...decision, hasMoved };
}
