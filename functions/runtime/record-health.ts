import pMap from 'p-map';
import type { PartCondition } from '../../shared/contract/cluster.ts';
import { checkOf } from '../../shared/health/finding.ts';
import { judgeComponents, type Sighting } from '../../shared/health/hosts.ts';
import type { Health } from '../../shared/health/observe.ts';
import { type StoredHealth, withChecks } from '../../shared/model/health.ts';
import type { NodeRecord } from '../../shared/model/node.ts';
import type { Observation } from '../../shared/model/observation.ts';
import type { NodeSpec } from '../../shared/spec/schema.ts';
import type { ClusterState } from '../../shared/store/cluster-state.ts';
import type { Clusters } from '../../shared/store/clusters.ts';
import type { StepContext } from './step-context.ts';

const MAX_CONDITION_LENGTH = 2000;

type Redact = (text: string) => string;

/** `earlier` is kept wherever this look has nothing to say. */
export function storedForm(
  { judgements, observedAt }: Health,
  redact: Redact,
  earlier?: StoredHealth,
): StoredHealth {
  return withChecks(
    earlier,
    judgements.map((judgement) => checkOf(judgement, observedAt, redact)),
  );
}

/** What the same look found of the cluster, besides its health. */
export function besidesOf({
  found,
  warnings,
  newestBackup,
}: Health): Parameters<Clusters['recordHealth']>[2] {
  return { ...found, ...(warnings && { warnings, newestBackup }) };
}

export async function recordNodes(
  state: ClusterState,
  records: NodeRecord[],
  health: Health,
  redact: Redact,
): Promise<void> {
  const stored = new Map(records.map((record) => [record.name, record]));
  const changed = health.nodes
    .map((node) => ({ ...node, message: node.message && redact(node.message) }))
    .filter(({ name, state, message, kubeletVersion }) => {
      const record = stored.get(name);
      return (
        record &&
        (record.state !== state || record.message !== message || record.kubeletVersion !== kubeletVersion)
      );
    });
  await pMap(changed, ({ name, ...status }) => state.updateNode(name, status), { concurrency: 16 });
}

/** Stores what a run saw of its cluster. The nodes' records belong to whichever run holds the lock. */
export async function recordHealth(
  context: StepContext,
  health: Health,
  earlier?: StoredHealth,
): Promise<void> {
  const { cluster, state, store } = context;
  const redact: Redact = (text) => context.redact(text);
  const isLatest = await store.clusters.recordHealth(
    cluster,
    storedForm(health, redact, earlier),
    besidesOf(health),
  );
  if (context.holdsLock || (isLatest && !cluster.lock))
    await recordNodes(state, await state.nodes(), health, redact);
}

export async function recordParts(context: StepContext, conditions: PartCondition[]): Promise<void> {
  const { cluster, store, data } = context;
  const parts = conditions.map((part) => ({
    ...part,
    message: context.redact(part.message).slice(0, MAX_CONDITION_LENGTH),
  }));
  const { certificatesExpireAt = cluster.certificatesExpireAt } = (await data.plan()) ?? {};
  await store.clusters.update(cluster, { parts, certificatesExpireAt });
}

/** Stores any bad news in a run's inspection, since the run may fail before it looks again. */
export async function recordInspection(
  context: StepContext,
  nodes: NodeSpec[],
  observations: Observation[],
): Promise<void> {
  const { cluster, state, store } = context;
  const applied = context.holdsLock && cluster.health && (await state.generation(cluster.appliedGeneration));
  if (!applied) return;
  const seen = new Map(
    nodes.map((node, index) => [`${node.hostname_override} ${node.address}`, observations[index]]),
  );
  const sightings = applied.spec.nodes.flatMap((node): Sighting[] => {
    const observation = seen.get(`${node.hostname_override} ${node.address}`);
    return observation ? [{ node, observation }] : [];
  });
  const check = checkOf(judgeComponents(applied, sightings), new Date().toISOString(), (text) =>
    context.redact(text),
  );
  if (check.status !== 'True')
    await store.clusters.recordHealth(cluster, withChecks(cluster.health, [check]));
}
