import type { Cluster } from '../../shared/model/cluster.ts';
import { isExported } from '../../shared/model/lifecycle.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { RunRequest } from '../runtime/run-request.ts';
import type { Services, Store } from '../runtime/services.ts';

export interface ApiEnvironment {
  Bindings: {
    services: Services;
    /** Who the home says is asking: an IAM principal, or the owner of an embedded home. */
    caller: string | undefined;
  };
  Variables: { store: Store; caller: string };
}

export async function requireCluster(store: Store, name: string): Promise<Cluster> {
  const cluster = await store.clusters.get(name);
  if (!cluster)
    throw new Refusal(404, 'NotFound', `There is no cluster named "${name}". 'keelson list' shows them.`);
  return cluster;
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

/** What the runs that work on a built cluster's hosts have in common. */
export function requestOn(
  { store, caller }: ApiEnvironment['Variables'],
  name: string,
  headers: { 'idempotency-key'?: string },
): Pick<RunRequest, 'cluster' | 'requestedBy' | 'idempotencyKey' | 'resolveClusterId'> {
  return {
    cluster: name,
    requestedBy: caller,
    idempotencyKey: headers['idempotency-key'],
    resolveClusterId: async () => (await requireBuiltCluster(store, name)).id,
  };
}

export function busy(name: string): Refusal {
  return new Refusal(409, 'Busy', `An execution is changing "${name}". Try again once it has ended.`);
}
