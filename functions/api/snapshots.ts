import type { OpenAPIHono } from '@hono/zod-openapi';
import { executionSchema } from '../../shared/contract/execution.ts';
import type { RestoreRequest } from '../../shared/contract/snapshots.ts';
import { blankCluster } from '../../shared/model/cluster.ts';
import { clusterIdOf } from '../../shared/pki/recovery-key.ts';
import { isLinked } from '../../shared/spec/schema.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Store } from '../runtime/services.ts';
import { startRun } from '../runtime/start-run.ts';
import { draftFrom } from './clusters.ts';
import { type ApiEnvironment, busy, requestOn, requireBuiltCluster } from './environment.ts';
import { routes } from './routes.ts';

/** A home that lacks the cluster takes its id from the recovery key, so that its backups and hosts know it again. */
async function clusterToRestore(
  store: Store,
  name: string,
  { spec, recoveryKey }: RestoreRequest,
): Promise<string> {
  const existing = await store.clusters.get(name);
  const id = recoveryKey && clusterIdOf(recoveryKey);
  if (existing?.linked)
    throw new Refusal(409, 'Linked', `Keelson did not build "${name}", and has no backups of it.`);
  if (existing && (existing.generation > 0 || existing.lock)) {
    if (id && id !== existing.id)
      throw new Refusal(
        409,
        'AlreadyExists',
        `This home's "${name}" is not the cluster of this recovery key.`,
      );
    return existing.id;
  }

  if (!id || !spec)
    throw new Refusal(
      404,
      'NotFound',
      `This home has no cluster "${name}". Give its spec and its recovery key.`,
    );
  const twin = (await store.clusters.all()).find((cluster) => cluster.id === id && cluster.name !== name);
  if (twin)
    throw new Refusal(409, 'AlreadyExists', `This is the recovery key of "${twin.name}" in this home.`);
  if (!(await store.clusters.replace(existing, { ...blankCluster(name, id), tenure: Date.now() })))
    throw busy(name);
  return id;
}

export function addSnapshotRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.saveSnapshot, async (c) => {
    const { name } = c.req.valid('param');
    const run = await startRun(c.env.services, {
      ...requestOn(c.var, name, c.req.valid('header')),
      operation: 'snapshot',
      snapshot: c.req.valid('json').name ?? '',
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.listSnapshots, async (c) => {
    const request = requestOn(c.var, c.req.valid('param').name, c.req.valid('header'));
    return c.json(
      executionSchema.parse(await startRun(c.env.services, { ...request, operation: 'snapshot' })),
      202,
    );
  });

  app.openapi(routes.restore, async (c) => {
    const { name } = c.req.valid('param');
    const request = c.req.valid('json');
    const { spec, ...fields } = request;
    const draft = spec && draftFrom(name, spec);
    if (draft && isLinked(draft)) throw new Refusal(400, 'InvalidSpec', 'A restore needs a spec with nodes.');
    const run = await startRun(c.env.services, {
      ...requestOn(c.var, name, c.req.valid('header')),
      ...fields,
      operation: 'restore',
      draft,
      resolveClusterId: () => clusterToRestore(c.var.store, name, request),
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.recoveryKey, async (c) => {
    const { store, caller } = c.var;
    const cluster = await requireBuiltCluster(store, c.req.valid('param').name);
    const recoveryKey = (await store.stateOf(cluster).keys())?.recoveryKey;
    if (!recoveryKey)
      throw new Refusal(
        409,
        'NotApplied',
        `"${cluster.name}" has no recovery key yet. Run 'keelson up' once.`,
      );
    await store.runs.audit(cluster.name, { action: 'recovery-key', by: caller });
    await store.clusters.steer(cluster, { recoveryKeyReadAt: new Date().toISOString() });
    return c.json({ recoveryKey }, 200);
  });
}
