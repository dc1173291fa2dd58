import type { OpenAPIHono } from '@hono/zod-openapi';
import { type Execution, type ExecutionDetail, executionSchema } from '../../shared/contract/execution.ts';
import type { Run } from '../../shared/model/run.ts';
import { conclude } from '../runtime/conclude.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Store } from '../runtime/services.ts';
import type { ApiEnvironment } from './environment.ts';
import { routes } from './routes.ts';

export async function requireRun(store: Store, { name, id }: { name: string; id: string }): Promise<Run> {
  const run = await store.runs.get({ cluster: name, id });
  if (!run) throw new Refusal(404, 'NotFound', `The cluster "${name}" has no execution ${id}.`);
  return run;
}

async function resultOf(store: Store, run: Run): Promise<Omit<ExecutionDetail, keyof Execution>> {
  const data = store.dataOf(run);
  if (run.operation === 'survey') return { recovery: await data.recovery() };
  if (run.operation === 'snapshot') return { snapshots: await data.snapshots() };
  if (run.operation === 'reset') return { holdings: (await data.heldHost())?.holdings };
  // They are large, and whoever follows the run asks every second.
  if (run.operation === 'diagnose')
    return run.status === 'RUNNING' ? {} : { findings: await data.findings() };
  return { plan: await data.plan() };
}

export function addExecutionRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.listExecutions, async (c) => {
    const { items, next } = await c.var.store.runs.list(c.req.valid('param').name, c.req.valid('query'));
    return c.json({ items: executionSchema.array().parse(items), next }, 200);
  });

  app.openapi(routes.getExecution, async (c) => {
    const run = await requireRun(c.var.store, c.req.valid('param'));
    const result = await resultOf(c.var.store, run);
    return c.json({ ...executionSchema.parse(run), ...result }, 200);
  });

  app.openapi(routes.getProgress, async (c) => {
    const run = await requireRun(c.var.store, c.req.valid('param'));
    return c.json(await c.var.store.runs.progress(run, c.req.valid('query')), 200);
  });

  app.openapi(routes.cancel, async (c) => {
    const { store, caller } = c.var;
    const run = await requireRun(store, c.req.valid('param'));
    if (run.status === 'RUNNING') {
      const message = `Cancelled by ${caller}.`;
      await store.runs.audit(run.cluster, { action: 'cancel', by: caller, detail: run.id });
      await c.env.services.workflows.stop(run.executionArn, message);
      await conclude(c.env.services, run, { status: 'ABORTED', failure: { message } });
    }
    return c.json(executionSchema.parse(await requireRun(store, c.req.valid('param'))), 202);
  });
}
