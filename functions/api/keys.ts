import type { OpenAPIHono } from '@hono/zod-openapi';
import { executionSchema } from '../../shared/contract/execution.ts';
import { Refusal } from '../runtime/refusal.ts';
import { startRun } from '../runtime/start-run.ts';
import { type ApiEnvironment, busy, requestOn, requireCluster } from './environment.ts';
import { routes } from './routes.ts';

export function addKeyRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.rotate, async (c) => {
    const { name, generation } = await requireCluster(c.var.store, c.req.valid('param').name);
    const run = await startRun(c.env.services, {
      ...requestOn(c.var, name, c.req.valid('header')),
      expectedGeneration: generation,
      operation: 'rotate',
      repair: true,
      rotation: c.req.valid('json'),
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.trust, async (c) => {
    const { store, caller } = c.var;
    const { node, fingerprint } = c.req.valid('json');
    const cluster = await requireCluster(store, c.req.valid('param').name);
    const { name, bastion } = cluster;
    const state = store.stateOf(cluster);
    if (node === undefined ? !bastion : !(await state.node(node)))
      throw new Refusal(
        404,
        'NotFound',
        `"${name}" has no ${node === undefined ? 'bastion' : `node "${node}"`}.`,
      );

    const changes = node === undefined && bastion ? { bastion: { ...bastion, hostKey: fingerprint } } : {};
    await store.runs.audit(name, {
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
    await c.env.services.flush();
    return c.json({ node, fingerprint }, 200);
  });
}
