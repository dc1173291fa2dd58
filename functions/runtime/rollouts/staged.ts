// Making a staged rollout, and having an execution advance it.
import pMap from 'p-map';
import { hasEnded, type StagedPreview, stagedSubject } from '../../../shared/contract/staged.ts';
import type { Staged, Target, Task, Wave } from '../../../shared/model/rollout.ts';
import { newRunId } from '../../../shared/model/run.ts';
import type { RunData } from '../../../shared/store/run-data.ts';
import { type Services, Store } from '../services.ts';

export const DEFAULT_SOAK_SECONDS = 600;

function driverOf(services: Services, { id, driver }: Staged): Parameters<Services['workflows']['start']>[0] {
  const cluster = stagedSubject(id);
  return {
    cluster,
    id: driver,
    operation: 'advance',
    ...services.workflows.locate(cluster, 'advance', driver),
  };
}

async function startDriver(services: Services, rollout: Staged): Promise<Staged> {
  await services.flush();
  await services.workflows.start(driverOf(services, rollout));
  return rollout;
}

/** Stores the rollout with a new driver, at which the last one ends. Undefined if another writer was first. */
export async function redrive(services: Services, rollout: Staged): Promise<Staged | undefined> {
  const stored = await new Store(services).rollouts.replace({ ...rollout, driver: newRunId() });
  return stored && startDriver(services, stored);
}

export function isDriven(services: Services, rollout: Staged): Promise<boolean> {
  return services.workflows.isRunning(driverOf(services, rollout).executionArn);
}

/** Where a cluster's spec waits for its wave. */
export function shelfOf(store: Store, id: string, cluster: string): RunData {
  return store.dataOf({ id: `${id}-${cluster}`, clusterId: stagedSubject(id) });
}

/** By cluster, the unfinished rollout of this kind that is not yet through with it. */
export async function takenBy(
  store: Store,
  live: Staged[],
  kind: Task['kind'],
): Promise<Map<string, string>> {
  const claimsOf = async ({ id }: Staged): Promise<[string, string][]> =>
    (await store.rollouts.waves(id))
      .flatMap(({ targets }) => targets)
      .filter(({ state }) => state !== 'Passed' && state !== 'Skipped')
      .map(({ cluster }) => [cluster, id]);
  const rivals = live.filter((rollout) => rollout.task.kind === kind && !hasEnded(rollout));
  return new Map((await pMap(rivals, claimsOf, { concurrency: 4 })).flat());
}

type Origin = Pick<
  Staged,
  'id' | 'task' | 'selector' | 'selectors' | 'requestedBy' | 'policy' | 'ignoresWindows'
>;

export async function createStaged(
  services: Services,
  origin: Origin,
  { title, soakSeconds, approveAfter, clusters }: StagedPreview,
  targetOf: (cluster: string) => Partial<Target>,
): Promise<Staged> {
  const count = Math.max(...clusters.map(({ wave = 0 }) => wave));
  const waves = Array.from(
    { length: count },
    (_, index): Wave => ({
      number: index + 1,
      targets: clusters
        .filter(({ wave }) => wave === index + 1)
        .map(({ cluster }) => ({ cluster, action: 'change', ...targetOf(cluster) })),
    }),
  );
  const rollout: Staged = {
    ...origin,
    title,
    soakSeconds,
    approveAfter,
    state: 'Running',
    startedAt: new Date().toISOString(),
    version: 1,
    reached: 0,
    approved: 0,
    resumedAt: Date.now(),
    driver: newRunId(),
  };
  await new Store(services).rollouts.create(rollout, waves);
  return startDriver(services, rollout);
}
