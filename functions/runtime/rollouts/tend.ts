// What each tick of the schedule does for the staged rollouts.

import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../shared/base/errors.ts';
import { hasEnded } from '../../../shared/contract/staged.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Staged, StoredPolicy, Task } from '../../../shared/model/rollout.ts';
import { newRunId } from '../../../shared/model/run.ts';
import { previewStaged } from '../../../shared/operations/fleet/staging.ts';
import { hopsOf, isMidway, newestPatches } from '../../../shared/operations/fleet/task.ts';
import { isSelected } from '../../../shared/operations/fleet/turn.ts';
import { pairingOf } from '../../../shared/spec/versions.ts';
import { type Services, Store } from '../services.ts';
import { createStaged, isDriven, redrive, takenBy } from './staged.ts';

async function followPolicy(services: Services, policy: StoredPolicy, clusters: Cluster[]): Promise<void> {
  const { name, selector, selectors, requestedBy, declined } = policy;
  const task: Task = { kind: 'upgrade', pairings: newestPatches().map(pairingOf) };
  const behind = clusters.filter(
    (cluster) =>
      cluster.followsMinor &&
      isSelected(policy, cluster.labels) &&
      !isMidway(cluster) &&
      hopsOf(task, cluster).length > 0,
  );
  if (behind.length === 0 || isDeepStrictEqual(declined, newestPatches())) return;
  const store = new Store(services);
  const live = await store.rollouts.live();
  // One that only waits may do so for good, for a site that never returns.
  if (live.some((rollout) => rollout.policy === name && !hasEnded(rollout) && rollout.state !== 'Waiting'))
    return;
  const preview = previewStaged(
    { ...policy, task, skip: [], taken: await takenBy(store, live, 'upgrade') },
    behind,
  );
  if (!preview.clusters.some(({ wave }) => wave)) return;
  const ids = new Map(behind.map((cluster) => [cluster.name, cluster.id]));
  const origin = { id: newRunId(), task, selector, selectors, requestedBy, policy: name };
  await createStaged(services, origin, preview, (cluster) => ({ clusterId: ids.get(cluster) }));
}

async function wake(services: Services, rollout: Staged): Promise<void> {
  if (rollout.state !== 'Halted' && !(await isDriven(services, rollout))) await redrive(services, rollout);
}

/** One that fails holds up neither the others nor the clusters' checks. */
export async function tendRollouts(services: Services, clusters: Cluster[]): Promise<void> {
  const { rollouts } = new Store(services);
  const [live, policies] = await Promise.all([rollouts.live(), rollouts.policies()]);
  const log = (error: unknown): void => services.log('Unexpected error', { detail: messageOf(error) });
  for (const rollout of live) await wake(services, rollout).catch(log);
  for (const policy of policies) await followPolicy(services, policy, clusters).catch(log);
}
