import type { OpenAPIHono } from '@hono/zod-openapi';
import pMap from 'p-map';
import { nodeStatusSchema } from '../../shared/contract/cluster.ts';
import { executionSchema } from '../../shared/contract/execution.ts';
import { matches } from '../../shared/contract/selector.ts';
import { currentNodes } from '../../shared/health/standing.ts';
import { agentStatus } from '../../shared/parts/agent/status.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { IS_FLEET_FILE } from '../../shared/validate/checks/fleet.ts';
import { parseResolvedSpec } from '../../shared/validate/resolved.ts';
import { Refusal } from '../runtime/refusal.ts';
import { startRepair, startRun } from '../runtime/start-run.ts';
import { type ApiEnvironment, requireCluster } from './environment.ts';
import { routes } from './routes.ts';
import { requireSameAsPlanned } from './shown-plan.ts';
import { summaryOf } from './status.ts';

export function draftFrom(name: string, document: unknown): Spec {
  const { ok, spec, problems } = parseResolvedSpec(document);
  if (!ok || !spec) {
    const errors = problems
      .filter(({ severity }) => severity === 'error')
      .map(({ path, message }) => ({ path, message }));
    throw new Refusal(400, 'InvalidSpec', 'The spec is not valid.', errors);
  }
  if (spec.fleet) throw new Refusal(400, 'InvalidSpec', IS_FLEET_FILE);
  if ((spec.cluster_name ?? name) !== name) {
    throw new Refusal(
      400,
      'InvalidSpec',
      `The spec's cluster_name is "${spec.cluster_name}", not "${name}".`,
    );
  }
  return { ...spec, cluster_name: name };
}

export function addClusterRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.listClusters, async (c) => {
    const { store } = c.var;
    const { selector, ...paging } = c.req.valid('query');
    const { items, next } = await store.clusters.list(paging);
    const chosen = items.filter(({ labels = {} }) => selector === undefined || matches(selector, labels));
    const summaries = await pMap(
      chosen,
      async (cluster) => summaryOf(cluster, await agentStatus(store, cluster)),
      { concurrency: 25 },
    );
    return c.json({ items: summaries, next }, 200);
  });

  app.openapi(routes.getCluster, async (c) => {
    const cluster = await requireCluster(c.var.store, c.req.valid('param').name);
    const nodes = nodeStatusSchema.array().parse(await c.var.store.stateOf(cluster).nodes());
    const agent = await agentStatus(c.var.store, cluster);
    return c.json(
      {
        ...summaryOf(cluster, agent),
        nodes: currentNodes(nodes, cluster, agent),
        agent,
        bastionHostKey: cluster.bastion?.hostKey,
      },
      200,
    );
  });

  app.openapi(routes.plan, async (c) => {
    const { name } = c.req.valid('param');
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'plan',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      draft: draftFrom(name, c.req.valid('json').spec),
      skipNodes: c.req.valid('json').skipNodes,
      // The draft is sealed for this id, so simultaneous repeats of a request have to agree on it.
      resolveClusterId: async (runId) => (await c.var.store.clusters.get(name))?.id ?? `draft-${runId}`,
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.apply, async (c) => {
    const { name } = c.req.valid('param');
    const { spec, expectedGeneration, confirm, plan, skipNodes } = c.req.valid('json');
    const draft = draftFrom(name, spec);
    const { clusters } = c.var.store;
    // The Lock step checks the generation again, when no one else can change it.
    const resolveClusterId = async (): Promise<string> => {
      const generation = (await clusters.get(name))?.generation ?? 0;
      if ((expectedGeneration ?? generation) !== generation) {
        const message = `The cluster is at generation ${generation}, not ${expectedGeneration}. Look at a new plan.`;
        throw new Refusal(409, 'GenerationChanged', message);
      }
      if (plan) await requireSameAsPlanned(c.var.store, name, plan, draft);
      return (await clusters.getOrCreate(name)).id;
    };
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'converge',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      draft,
      shownPlan: plan,
      skipNodes,
      expectedGeneration,
      confirm,
      resolveClusterId,
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.check, async (c) => {
    const { name } = c.req.valid('param');
    const resolveClusterId = async (): Promise<string> => {
      const { id, generation, lifecycle } = await requireCluster(c.var.store, name);
      if (lifecycle === 'exported')
        throw new Refusal(409, 'Exported', `"${name}" was exported, and belongs to another home.`);
      if (generation === 0) throw new Refusal(409, 'NotBuilt', `"${name}" has not been built yet.`);
      return id;
    };
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'check',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      resolveClusterId,
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.reconcile, async (c) => {
    const cluster = await requireCluster(c.var.store, c.req.valid('param').name);
    const run = await startRepair(c.env.services, cluster, {
      checksFirst: true,
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.destroy, async (c) => {
    const { name } = c.req.valid('param');
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'destroy',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      force: c.req.valid('query').force === 'true',
      resolveClusterId: async () => (await requireCluster(c.var.store, name)).id,
    });
    return c.json(executionSchema.parse(run), 202);
  });
}
