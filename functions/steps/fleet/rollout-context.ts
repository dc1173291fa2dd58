import { z } from 'zod';
import { PermanentError } from '../../../shared/base/errors.ts';
import { configurationOfSubject, rolloutSubject } from '../../../shared/contract/fleet.ts';
import { type Run, runReferenceSchema } from '../../../shared/model/run.ts';
import type { FleetHead } from '../../../shared/store/fleet.ts';
import type { Course } from '../../runtime/rollouts/advance.ts';
import type { Store } from '../../runtime/services.ts';
import { present } from '../../runtime/services.ts';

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

/** Each cluster gets one run, at once, and has no soak. */
export function configurationCourse({ id, requestedBy }: Run, mayStart: boolean): Course {
  const requestFor: Course['requestFor'] = async ({ expectedGeneration, clusterId }, { assignment }) => ({
    operation: 'configure',
    requestedBy,
    expectedGeneration,
    assignment,
    resolveClusterId: async () => present(clusterId, "The cluster's id"),
  });
  return {
    id,
    mayStart,
    requestFor: mayStart ? requestFor : undefined,
    needsApprovalAfter: () => false,
    async turnOf({ status, message }) {
      if (!status) return { state: 'Pending', order: { purpose: 'configure' } };
      return status === 'SUCCEEDED' ? { state: 'Passed' } : { state: 'Failed', message };
    },
  };
}
