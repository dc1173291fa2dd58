import type { OpenAPIHono } from '@hono/zod-openapi';
import { executionSchema } from '../../shared/contract/execution.ts';
import { Refusal } from '../runtime/refusal.ts';
import { startRun } from '../runtime/start-run.ts';
import { draftFrom } from './clusters.ts';
import type { ApiEnvironment } from './environment.ts';
import { routes } from './routes.ts';

export function addResetRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.resetNode, async (c) => {
    const { name } = c.req.valid('param');
    const { spec, node: given, mark } = c.req.valid('json');
    const draft = draftFrom(name, spec);
    const node = given.toLowerCase();
    if (!draft.nodes.some(({ hostname_override }) => hostname_override === node)) {
      const message = `The spec has no node "${node}". List the host in a copy of it, which says how to log in there.`;
      throw new Refusal(400, 'InvalidSpec', message);
    }
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'reset',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      draft,
      nodes: [node],
      mark,
      // No cluster is put on record. One that is lends its pinned host keys.
      resolveClusterId: async (runId) => (await c.var.store.clusters.get(name))?.id ?? `draft-${runId}`,
    });
    return c.json(executionSchema.parse(run), 202);
  });
}
