import type { Cluster } from '../../../shared/model/cluster.ts';
import { isExported } from '../../../shared/model/lifecycle.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { RunRequest } from '../../runtime/run-request.ts';
import type { Store } from '../../runtime/services.ts';

export function noSuchCluster(name: string): Refusal {
  return new Refusal(404, 'NotFound', `There is no cluster named "${name}". 'keelson list' shows them.`);
}

export function noSuchRun(name: string, id: string): Refusal {
  return new Refusal(404, 'NotFound', `The cluster "${name}" has no execution ${id}.`);
}

export async function requireCluster(store: Store, name: string): Promise<Cluster> {
  const cluster = await store.clusters.get(name);
  if (!cluster) throw noSuchCluster(name);
  return cluster;
}

/** All of a cluster's state is stored under its id, so a second name for it would have its keys. */
export async function refuseTwin(store: Store, { name, id }: Pick<Cluster, 'name' | 'id'>): Promise<void> {
  const twin = (await store.clusters.all()).find((cluster) => cluster.id === id && cluster.name !== name);
  if (twin) throw new Refusal(409, 'AlreadyExists', `This home has that cluster already, as "${twin.name}".`);
}

/** For work on hosts. */
export async function requireBuiltCluster(store: Store, name: string): Promise<Cluster> {
  const cluster = await requireCluster(store, name);
  if (cluster.linked)
    throw new Refusal(409, 'Linked', `Keelson did not build "${name}", and has no way to its hosts.`);
  if (isExported(cluster)) throw new Refusal(409, 'Exported', `"${name}" was exported. Ask its new home.`);
  if (cluster.appliedGeneration === 0)
    throw new Refusal(409, 'NotBuilt', `The cluster "${name}" has not been built yet.`);
  return cluster;
}

export function builtId(store: Store, name: string): RunRequest['resolveClusterId'] {
  return async () => (await requireBuiltCluster(store, name)).id;
}

/** For a run that puts no cluster on record. Its draft is sealed for the id, so simultaneous repeats have to agree on it. */
export function ownOrDraftId(store: Store, name: string): RunRequest['resolveClusterId'] {
  return async (runId) => (await store.clusters.get(name))?.id ?? `draft-${runId}`;
}

export function busy(name: string): Refusal {
  return new Refusal(409, 'Busy', `An execution is changing "${name}". Try again once it has ended.`);
}
