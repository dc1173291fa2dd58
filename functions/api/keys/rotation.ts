import { Refusal } from '../../runtime/refusal.ts';
import { builtId, busy, requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';

export const keyHandlers = {
  async rotate({ store, params, body, start }) {
    const { name, generation } = await requireCluster(store, params.name);
    return start({
      expectedGeneration: generation,
      operation: 'rotate',
      repair: true,
      rotation: body,
      resolveClusterId: builtId(store, name),
    });
  },

  async trust({ services, store, caller, params, body }) {
    const { node, fingerprint } = body;
    const cluster = await requireCluster(store, params.name);
    const { name, bastion } = cluster;
    const state = store.stateOf(cluster);
    if (node === undefined ? !bastion : !(await state.node(node)))
      throw new Refusal(
        404,
        'NotFound',
        `"${name}" has no ${node === undefined ? 'bastion' : `node "${node}"`}.`,
      );

    const changes = node === undefined && bastion ? { bastion: { ...bastion, hostKey: fingerprint } } : {};
    await store.audit.record(cluster, {
      action: 'trust',
      by: caller,
      detail: `${node ?? 'bastion'} ${fingerprint}`,
    });
    // A run under way would store the key that it saw.
    if (
      !(await store.clusters.updateIfIdle(cluster, {
        ...changes,
        nextCheckAt: Date.now(),
        troubledChecks: 0,
      }))
    )
      throw busy(name);
    if (node !== undefined) await state.updateNode(node, { hostKey: fingerprint });
    await services.flush();
    return { node, fingerprint };
  },
} satisfies Partial<Handlers>;
