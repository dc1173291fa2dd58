import type { RepairStatus } from '../../../shared/contract/repair.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { whyNotRepairable } from '../../../shared/model/lifecycle.ts';
import { keepsHold } from '../../../shared/parts/flux/hold.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { startRepair } from '../../runtime/start-run.ts';
import type { Call, Handlers } from '../handler.ts';
import { builtId, requireCluster } from './lookup.ts';
import { repairStatusOf } from './status.ts';

/** `change` is called again if someone else steered the cluster first. */
async function steer(
  { services, store, caller }: Call,
  { name, action, nodes }: { name: string; action: string; nodes?: string[] },
  change: (cluster: Cluster) => Partial<Cluster>,
): Promise<RepairStatus> {
  let cluster = await requireCluster(store, name);
  await requireNodes(store, cluster, nodes);
  await store.audit.record(cluster, { action, by: caller, detail: nodes?.join(', ') });
  while (!(await store.clusters.steer(cluster, change(cluster)))) cluster = await requireCluster(store, name);
  await services.flush();
  return repairStatusOf({ ...cluster, ...change(cluster) }, services.isUnattended);
}

async function requireNodes(store: Store, cluster: Cluster, nodes: string[] | undefined): Promise<void> {
  if (!nodes) return;
  const known = [
    ...(await store.stateOf(cluster).nodes()).map(({ name }) => name),
    ...(cluster.heldNodes ?? []),
  ];
  const unknown = nodes.find((node) => !known.includes(node));
  if (unknown !== undefined)
    throw new Refusal(404, 'NotFound', `"${cluster.name}" has no node "${unknown}".`);
}

export const repairHandlers = {
  async suspend(call) {
    const { caller, params, body } = call;
    const { nodes } = body;
    const suspension = { at: new Date().toISOString(), by: caller };
    return steer(call, { ...params, action: 'suspend', nodes }, ({ heldNodes = [], suspension: earlier }) =>
      nodes
        ? { heldNodes: [...new Set([...heldNodes, ...nodes])].sort() }
        : { suspension: { ...earlier, ...suspension } },
    );
  },

  async maintain({ store, params: { name }, body: { action, nodes }, start }) {
    const named = nodes === 'all' ? undefined : nodes;
    await requireNodes(store, await requireCluster(store, name), named);
    return start({
      operation: 'maintain',
      maintenance: action,
      nodes: named,
      resolveClusterId: builtId(store, name),
    });
  },

  async resume(call) {
    const { services, store, caller, params, body } = call;
    const { nodes } = body;
    const before = await requireCluster(store, params.name);
    if (before.lifecycle === 'restoring' && !nodes)
      throw new Refusal(409, 'NotApplied', 'A restore has not finished. Run it again first.');
    const status = await steer(call, { ...params, action: 'resume', nodes }, ({ heldNodes = [] }) =>
      nodes
        ? { heldNodes: heldNodes.filter((name) => !nodes.includes(name)) }
        : { suspension: undefined, repairHalt: undefined, repairCounts: undefined, troubledChecks: 0 },
    );
    // No schedule may be running to take Flux off hold.
    const liftsHold = !nodes && keepsHold(before) && !whyNotRepairable(before);
    const repair = liftsHold ? await startRepair(services, before, { requestedBy: caller }) : undefined;
    return { ...status, executionId: repair?.id };
  },
} satisfies Partial<Handlers>;
