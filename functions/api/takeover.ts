import type { OpenAPIHono } from '@hono/zod-openapi';
import { describeFault } from '../../shared/base/errors.ts';
import { executionSchema } from '../../shared/contract/execution.ts';
import { takeoverFaults } from '../../shared/operations/takeover/guards.ts';
import { isLinked } from '../../shared/spec/schema.ts';
import { Refusal } from '../runtime/refusal.ts';
import { startRun } from '../runtime/start-run.ts';
import { draftFrom } from './clusters.ts';
import { type ApiEnvironment, requireCluster } from './environment.ts';
import { routes } from './routes.ts';
import { requireSameAsPlanned } from './shown-plan.ts';

export function addTakeoverRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.takeover, async (c) => {
    const { name } = c.req.valid('param');
    const { spec, inheritance, snapshot, reportOnly, plan, ...approval } = c.req.valid('json');
    const { clusters } = c.var.store;
    const draft = draftFrom(name, spec);
    if (isLinked(draft)) throw new Refusal(400, 'InvalidSpec', 'A takeover needs a spec with nodes.');
    const faults = takeoverFaults(inheritance, draft, !snapshot);
    if (faults.length > 0)
      throw new Refusal(400, 'InvalidSpec', faults.slice(0, 20).map(describeFault).join('\n'));
    const run = await startRun(c.env.services, {
      ...approval,
      cluster: name,
      operation: reportOnly ? 'plan' : 'takeover',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      draft,
      takeover: { inheritance, snapshot },
      shownPlan: plan,
      async resolveClusterId(runId) {
        if (plan) await requireSameAsPlanned(c.var.store, name, plan, draft);
        return (await (reportOnly ? clusters.get(name) : clusters.getOrCreate(name)))?.id ?? `draft-${runId}`;
      },
    });
    return c.json(executionSchema.parse(run), 202);
  });

  const endings = [
    [routes.finishTakeover, 'retire'],
    [routes.undoTakeover, 'handback'],
  ] as const;
  for (const [route, operation] of endings) {
    app.openapi(route, async (c) => {
      const { name } = c.req.valid('param');
      const resolveClusterId = async (): Promise<string> => {
        const { id, takeover } = await requireCluster(c.var.store, name);
        if (takeover) return id;
        throw new Refusal(409, 'NoTakeover', `"${name}" has no takeover in place to finish or undo.`);
      };
      const run = await startRun(c.env.services, {
        cluster: name,
        operation,
        requestedBy: c.var.caller,
        idempotencyKey: c.req.valid('header')['idempotency-key'],
        force: c.req.valid('query').force === 'true',
        resolveClusterId,
      });
      return c.json(executionSchema.parse(run), 202);
    });
  }
}
