import { z } from 'zod';
import { PermanentError } from '../../../shared/base/errors.ts';
import { configurationOfSubject, rolloutSubject } from '../../../shared/contract/fleet.ts';
import { type Run, runReferenceSchema } from '../../../shared/model/run.ts';
import type { FleetHead, Target, Wave } from '../../../shared/store/fleet.ts';
import type { Store } from '../../runtime/services.ts';

const MAX_MESSAGE_LENGTH = 800;

/** The name of the configuration, and the id of its rollout, in the input of a rollout's step. */
export function rolloutOf(event: unknown): { name: string; rolloutId: string } {
  const { run } = z.object({ run: runReferenceSchema }).parse(event);
  return { name: configurationOfSubject(run.cluster), rolloutId: run.id };
}

export function stoppedError(name: string): PermanentError {
  return new PermanentError({
    cause: `This rollout of "${name}" was stopped, or a newer one has taken over.`,
    remedy: `Look at 'keelson fleet show ${name}'.`,
  });
}

/** Stopping an execution does not stop its steps, so each checks that its rollout may still act. */
export async function requireCurrent(
  store: Store,
  { name, rolloutId }: { name: string; rolloutId: string },
): Promise<{ run: Run; head: FleetHead }> {
  const [run, head] = await Promise.all([
    store.runs.get({ cluster: rolloutSubject(name), id: rolloutId }),
    store.fleet.head(name),
  ]);
  if (run?.status !== 'RUNNING' || head?.rollout.id !== rolloutId) throw stoppedError(name);
  return { run, head };
}

/** The first that has not passed. */
export function currentWave(waves: Wave[]): Wave | undefined {
  return waves.find(({ targets }) => targets.some(({ status }) => status !== 'SUCCEEDED'));
}

/** The wave, with the results of the executions that have ended since it was stored. */
export async function withResults(store: Store, wave: Wave): Promise<Wave> {
  const targets = wave.targets.map(async (target): Promise<Target> => {
    const { cluster, executionId: id, status } = target;
    const run = id && status === 'RUNNING' ? await store.runs.get({ cluster, id }) : undefined;
    return run
      ? { ...target, status: run.status, message: run.failure?.message.slice(0, MAX_MESSAGE_LENGTH) }
      : target;
  });
  return { ...wave, targets: await Promise.all(targets) };
}
