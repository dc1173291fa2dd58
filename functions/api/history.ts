import { InvalidToken } from '@aws-sdk/client-sfn';
import type { OpenAPIHono } from '@hono/zod-openapi';
import { yaml } from '../../shared/base/yaml.ts';
import { executionSchema } from '../../shared/contract/execution.ts';
import { maskSecrets } from '../../shared/spec/secrets.ts';
import { Refusal } from '../runtime/refusal.ts';
import { startRun } from '../runtime/start-run.ts';
import { type ApiEnvironment, requireCluster } from './environment.ts';
import { requireRun } from './executions.ts';
import { routes } from './routes.ts';

function kept<Value>(value: Value | undefined): Value {
  if (value !== undefined) return value;
  throw new Refusal(
    404,
    'NotFound',
    'The engine does not have this execution. Step Functions keeps one for 90 days.',
  );
}

export function addHistoryRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.getDefinition, async (c) => {
    const run = await requireRun(c.var.store, c.req.valid('param'));
    return c.json({ definition: kept(await c.env.services.workflows.definition(run.executionArn)) }, 200);
  });

  app.openapi(routes.getHistory, async (c) => {
    const run = await requireRun(c.var.store, c.req.valid('param'));
    const page = await c.env.services.workflows
      .history(run.executionArn, c.req.valid('query'))
      .catch((error: unknown) => {
        if (!(error instanceof InvalidToken)) throw error;
        throw new Refusal(400, 'InvalidRequest', '`after` is not the `next` of a recent page.');
      });
    return c.json(kept(page), 200);
  });

  app.openapi(routes.listAudit, async (c) =>
    c.json(await c.var.store.runs.auditEntries(c.req.valid('param').name, c.req.valid('query')), 200),
  );

  app.openapi(routes.readGeneration, async (c) => {
    const { store } = c.var;
    const { name, generation } = c.req.valid('param');
    const stored = await store.stateOf(await requireCluster(store, name)).generation(generation);
    if (!stored)
      throw new Refusal(404, 'NotFound', `This home has no generation ${generation} of "${name}".`);
    return c.json({ generation, yaml: yaml(maskSecrets(stored.spec)) }, 200);
  });

  app.openapi(routes.diagnose, async (c) => {
    const { store, caller } = c.var;
    const { name } = c.req.valid('param');
    const nodes = c.req.valid('json').nodes?.map((node) => node.toLowerCase());
    const { full } = c.req.valid('json');
    // Also for a cluster whose creation failed, which is when it is needed most.
    const resolveClusterId = async (): Promise<string> => {
      const cluster = await requireCluster(store, name);
      const known = (await store.stateOf(cluster).nodes()).map((record) => record.name);
      if (cluster.linked && !full)
        throw new Refusal(409, 'Linked', `Keelson did not build "${name}", and has no way to its hosts.`);
      if (known.length === 0 && !cluster.linked)
        throw new Refusal(409, 'NotBuilt', `Nothing has been put on the hosts of "${name}" yet.`);
      const unknown = nodes?.find((node) => !known.includes(node));
      if (unknown !== undefined) throw new Refusal(404, 'NotFound', `"${name}" has no node "${unknown}".`);
      return cluster.id;
    };
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'diagnose',
      requestedBy: caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      nodes,
      full,
      resolveClusterId,
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.getDiagnosis, async (c) => {
    const run = await requireRun(c.var.store, c.req.valid('param'));
    return c.json(await c.var.store.dataOf(run).diagnoses(c.req.valid('query').after), 200);
  });
}
