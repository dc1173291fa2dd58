import type { OpenAPIHono } from '@hono/zod-openapi';
import pMap from 'p-map';
import { executionSchema } from '../../shared/contract/execution.ts';
import {
  type FleetSummary,
  type Rollout,
  rolloutSchema,
  rolloutSubject,
} from '../../shared/contract/fleet.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import type { Run } from '../../shared/model/run.ts';
import { membersOf } from '../../shared/operations/fleet/preview.ts';
import { holds } from '../../shared/parts/flux/fleet-standing.ts';
import { type FleetFile, fleetFileOf } from '../../shared/spec/fleet-file.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { maskSecrets } from '../../shared/spec/secrets.ts';
import type { FleetHead } from '../../shared/store/fleet.ts';
import { parseResolvedSpec } from '../../shared/validate/resolved.ts';
import { conclude } from '../runtime/conclude.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Store } from '../runtime/services.ts';
import { withResults } from '../steps/fleet/rollout-context.ts';
import type { ApiEnvironment } from './environment.ts';
import { routes } from './routes.ts';
import { isRollingOut, noSuchConfiguration, previewChange, startRollout } from './start-rollout.ts';

function readFleetFile(name: string, document: unknown): { file: FleetFile; spec: Spec } {
  const { ok, spec, problems } = parseResolvedSpec(document);
  if (!ok || !spec) {
    const errors = problems.flatMap(({ severity, path, message }) =>
      severity === 'error' ? { path, message } : [],
    );
    throw new Refusal(400, 'InvalidSpec', 'The fleet file is not valid.', errors);
  }
  const file = fleetFileOf(spec);
  if (file?.name === name) return { file, spec };
  throw new Refusal(400, 'InvalidSpec', `The spec must have "fleet", and "${name}" under "flux".`);
}

async function stateOf(store: Store, head: FleetHead): Promise<FleetSummary['state']> {
  if (await isRollingOut(store, head)) return 'RollingOut';
  if (!head.latest) return 'Removing';
  const run = await store.runs.get({ cluster: rolloutSubject(head.name), id: head.rollout.id });
  return run?.status === 'SUCCEEDED' ? 'Released' : 'Halted';
}

async function summaryOf(store: Store, head: FleetHead, clusters: Cluster[]): Promise<FleetSummary> {
  const { name, latest, released, rollout } = head;
  return {
    name,
    selector: latest?.selector,
    revision: latest?.revision,
    releasedRevision: released?.revision,
    state: await stateOf(store, head),
    rolloutId: rollout.id,
    clusterCount: clusters.filter((cluster) => holds(cluster, name)).length,
  };
}

async function requireRun(
  store: Store,
  { configuration, id }: { configuration: string; id: string },
): Promise<Run> {
  const run = await store.runs.get({ cluster: rolloutSubject(configuration), id });
  if (!run)
    throw new Refusal(404, 'NotFound', `The fleet configuration "${configuration}" has no rollout ${id}.`);
  return run;
}

async function rolloutOf(store: Store, run: Run): Promise<Rollout> {
  const waves = await pMap(await store.fleet.waves(run.id), (wave) => withResults(store, wave));
  return rolloutSchema.parse({ ...run, waves: waves.map(({ targets }) => targets) });
}

export function addFleetRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.listFleet, async (c) => {
    const { store } = c.var;
    const [{ items, next }, clusters] = await Promise.all([
      store.fleet.list(c.req.valid('query')),
      store.clusters.all(),
    ]);
    return c.json(
      { items: await pMap(items, (head) => summaryOf(store, head, clusters), { concurrency: 16 }), next },
      200,
    );
  });

  app.openapi(routes.getFleet, async (c) => {
    const { store } = c.var;
    const name = c.req.valid('param').configuration;
    const [head, clusters] = await Promise.all([store.fleet.head(name), store.clusters.all()]);
    if (!head) throw noSuchConfiguration(name);
    const members = membersOf({ name, head, wanted: head.latest, confirm: [], skip: [] }, clusters);
    return c.json({ ...(await summaryOf(store, head, clusters)), clusters: members }, 200);
  });

  app.openapi(routes.planFleet, async (c) => {
    const { store } = c.var;
    const name = c.req.valid('param').configuration;
    const request = c.req.valid('json');
    const file = 'spec' in request ? readFleetFile(name, request.spec).file : undefined;
    const { preview } = await previewChange(store, { ...request, name, file }, await store.fleet.head(name));
    return c.json(preview, 200);
  });

  app.openapi(routes.applyFleet, async (c) => {
    const name = c.req.valid('param').configuration;
    const { spec: document, ...choices } = c.req.valid('json');
    const { file, spec } = readFleetFile(name, document);
    const run = await startRollout(
      c.env.services,
      { ...choices, name, file },
      {
        requestedBy: c.var.caller,
        idempotencyKey: c.req.valid('header')['idempotency-key'],
        summary: [choices, maskSecrets(spec)],
      },
    );
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.removeFleet, async (c) => {
    const choices = c.req.valid('json');
    const run = await startRollout(
      c.env.services,
      { ...choices, name: c.req.valid('param').configuration },
      {
        requestedBy: c.var.caller,
        idempotencyKey: c.req.valid('header')['idempotency-key'],
        summary: [choices],
      },
    );
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.getRollout, async (c) => {
    const { store } = c.var;
    return c.json(await rolloutOf(store, await requireRun(store, c.req.valid('param'))), 200);
  });

  app.openapi(routes.cancelRollout, async (c) => {
    const { store, caller } = c.var;
    const { services } = c.env;
    const stop = async (run: Run | undefined): Promise<void> => {
      if (run?.status !== 'RUNNING') return;
      const message = `Cancelled by ${caller}.`;
      await store.runs.audit(run.cluster, { action: 'cancel', by: caller, detail: run.id });
      await services.workflows.stop(run.executionArn, message);
      await conclude(services, run, { status: 'ABORTED', failure: { message } });
    };
    const run = await requireRun(store, c.req.valid('param'));
    // The rollout first: an execution that it is starting this moment then finds that it may not act.
    await stop(run);
    const running = (await rolloutOf(store, run)).waves.flat().filter(({ status }) => status === 'RUNNING');
    await pMap(
      running,
      async ({ cluster, executionId: id = '' }) => stop(await store.runs.get({ cluster, id })),
      {
        concurrency: 16,
      },
    );
    return c.json(await rolloutOf(store, await requireRun(store, c.req.valid('param'))), 202);
  });
}
