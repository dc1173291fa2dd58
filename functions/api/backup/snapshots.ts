import { blankCluster } from '../../../shared/model/cluster.ts';
import { clusterIdOf } from '../../../shared/pki/recovery-key.ts';
import { isLinked, labelsOf } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { RunRequest } from '../../runtime/run-request.ts';
import type { Store } from '../../runtime/services.ts';
import { builtId, busy, refuseTwin, requireBuiltCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';

/** A home that lacks the cluster takes its id from the recovery key, so that its backups and hosts know it again. */
async function clusterToRestore(
  store: Store,
  name: string,
  { draft, recoveryKey }: Pick<RunRequest, 'draft' | 'recoveryKey'>,
): Promise<string> {
  const existing = await store.clusters.get(name);
  const id = recoveryKey && clusterIdOf(recoveryKey);
  if (existing?.linked)
    throw new Refusal(409, 'Linked', `Keelson did not build "${name}", and has no backups of it.`);
  if (existing && (existing.generation > 0 || existing.lock)) {
    if (id && id !== existing.id)
      throw new Refusal(
        409,
        'AlreadyExists',
        `This home's "${name}" is not the cluster of this recovery key.`,
      );
    return existing.id;
  }

  if (!id || !draft)
    throw new Refusal(
      404,
      'NotFound',
      `This home has no cluster "${name}". Give its spec and its recovery key.`,
    );
  await refuseTwin(store, { name, id });
  if (
    !(await store.clusters.replace(existing, {
      ...blankCluster(name, id),
      labels: labelsOf(draft),
      tenure: Date.now(),
    }))
  )
    throw busy(name);
  return id;
}

export const snapshotHandlers = {
  async saveSnapshot({ store, params: { name }, body, start }) {
    return start({
      operation: 'snapshot',
      snapshot: body.name ?? '',
      resolveClusterId: builtId(store, name),
    });
  },

  async listSnapshots({ store, params, start }) {
    return start({ operation: 'snapshot', resolveClusterId: builtId(store, params.name) });
  },

  async restore({ store, params: { name }, body, start, draftFrom }) {
    const { spec, ...fields } = body;
    const draft = spec && (await draftFrom(spec));
    if (draft && isLinked(draft)) throw new Refusal(400, 'InvalidSpec', 'A restore needs a spec with nodes.');
    return start({
      ...fields,
      operation: 'restore',
      draft,
      resolveClusterId: () => clusterToRestore(store, name, { draft, recoveryKey: body.recoveryKey }),
    });
  },

  async recoveryKey({ store, caller, params }) {
    const cluster = await requireBuiltCluster(store, params.name);
    const recoveryKey = (await store.stateOf(cluster).keys())?.recoveryKey;
    if (!recoveryKey)
      throw new Refusal(
        409,
        'NotApplied',
        `"${cluster.name}" has no recovery key yet. Run 'keelson up' once.`,
      );
    await store.audit.record(cluster, { action: 'recovery-key', by: caller });
    await store.clusters.steer(cluster, { recoveryKeyReadAt: new Date().toISOString() });
    return { recoveryKey };
  },
} satisfies Partial<Handlers>;
