import pMap from 'p-map';
import type { PartCondition } from '../shared/contract/cluster.ts';
import type { Health } from '../shared/kube/health.ts';
import type { StepContext } from './step-context.ts';

const MAX_CONDITION_LENGTH = 2000;

/** Stores what a run saw last of its cluster. */
export async function recordHealth(
  context: StepContext,
  { nodes, ready, message, found }: Health,
  conditions: PartCondition[],
): Promise<void> {
  const { cluster, state, store, data } = context;
  await pMap(nodes, ({ name, ...status }) => state.updateNode(name, status), { concurrency: 16 });
  const parts = conditions.map((part) => ({
    ...part,
    message: context.redact(part.message).slice(0, MAX_CONDITION_LENGTH),
  }));
  const health = { ready, message, checkedAt: new Date().toISOString() };
  const { certificatesExpireAt = cluster.certificatesExpireAt } = (await data.plan()) ?? {};
  await store.clusters.update(cluster, { health, parts, certificatesExpireAt, ...found });
}
