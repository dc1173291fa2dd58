import type { OpenAPIHono } from '@hono/zod-openapi';
import { counted } from '../../shared/contract/counted.ts';
import type { EndpointConnection, ScopeDetail } from '../../shared/contract/scopes.ts';
import { MAX_CONNECTIONS } from '../../shared/store/scopes.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Store } from '../runtime/services.ts';
import type { ApiEnvironment } from './environment.ts';
import { routes } from './routes.ts';

async function requireScope({ scopes }: Store, name: string): Promise<ScopeDetail> {
  const [scope, clusters, connections] = await Promise.all([
    scopes.get(name),
    scopes.clusters(name),
    scopes.connections(name),
  ]);
  if (!scope) throw new Refusal(404, 'NotFound', `There is no scope named "${name}".`);
  return { ...scope, clusters, connections };
}

async function requireConnection(
  store: Store,
  { scope, connection }: { scope: string; connection: string },
): Promise<EndpointConnection> {
  const found = (await requireScope(store, scope)).connections.find(({ name }) => name === connection);
  if (!found) throw new Refusal(404, 'NotFound', `The scope "${scope}" has no connection "${connection}".`);
  return found;
}

/** These change who may call, so each goes on record, and is durable before it is acknowledged. */
async function recorded<Result>(
  { env, var: { store, caller } }: { env: ApiEnvironment['Bindings']; var: ApiEnvironment['Variables'] },
  [scope, action, detail]: [scope: string, action: string, detail?: string],
  change: () => Promise<Result>,
): Promise<Result> {
  await store.runs.audit(`scope/${scope}`, { action, by: caller, detail });
  const result = await change();
  await env.services.flush();
  return result;
}

function inAnotherScope(cluster: string): Refusal {
  return new Refusal(409, 'Conflict', `The cluster "${cluster}" is in another scope.`);
}

export function addScopeRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.listScopes, async (c) =>
    c.json(await c.var.store.scopes.list(c.req.valid('query')), 200),
  );

  app.openapi(routes.getScope, async (c) =>
    c.json(await requireScope(c.var.store, c.req.valid('param').scope), 200),
  );

  app.openapi(routes.putScope, async (c) => {
    const { store } = c.var;
    const scope = { name: c.req.valid('param').scope, ...c.req.valid('json') };
    await recorded(c, [scope.name, 'put', scope.publicNetworkAccess], () => store.scopes.put(scope));
    return c.json(await requireScope(store, scope.name), 200);
  });

  app.openapi(routes.deleteScope, async (c) => {
    const { store } = c.var;
    const scope = await requireScope(store, c.req.valid('param').scope);
    if (scope.clusters.length > 0) {
      throw new Refusal(
        409,
        'Conflict',
        `The scope still holds ${counted(scope.clusters.length, 'cluster')}. Empty it first.`,
      );
    }
    await recorded(c, [scope.name, 'delete'], () => store.scopes.delete(scope.name));
    return c.json(scope, 200);
  });

  app.openapi(routes.addToScope, async (c) => {
    const { store } = c.var;
    const { scope, name } = c.req.valid('param');
    await requireScope(store, scope);
    if (!(await recorded(c, [scope, 'add', name], () => store.scopes.addCluster(scope, name))))
      throw inAnotherScope(name);
    return c.json(await requireScope(store, scope), 200);
  });

  app.openapi(routes.removeFromScope, async (c) => {
    const { store } = c.var;
    const { scope, name } = c.req.valid('param');
    if (!(await recorded(c, [scope, 'remove', name], () => store.scopes.removeCluster(scope, name))))
      throw inAnotherScope(name);
    return c.json(await requireScope(store, scope), 200);
  });

  app.openapi(routes.getConnection, async (c) =>
    c.json(await requireConnection(c.var.store, c.req.valid('param')), 200),
  );

  app.openapi(routes.putConnection, async (c) => {
    const { store } = c.var;
    const { scope, connection: name } = c.req.valid('param');
    const connection = { name, ...c.req.valid('json') };
    const others = (await requireScope(store, scope)).connections.filter((other) => other.name !== name);
    const twin = others.find((other) => other.vpcEndpointId === connection.vpcEndpointId);
    if (twin) throw new Refusal(409, 'Conflict', `That endpoint already has the connection "${twin.name}".`);
    if (others.length >= MAX_CONNECTIONS)
      throw new Refusal(409, 'Conflict', `A scope may have ${MAX_CONNECTIONS} connections.`);
    await recorded(c, [scope, connection.status, connection.vpcEndpointId], () =>
      store.scopes.putConnection(scope, connection),
    );
    return c.json(connection, 200);
  });

  app.openapi(routes.deleteConnection, async (c) => {
    const { store } = c.var;
    const { scope } = c.req.valid('param');
    const connection = await requireConnection(store, c.req.valid('param'));
    await recorded(c, [scope, 'disconnect', connection.vpcEndpointId], () =>
      store.scopes.deleteConnection(scope, connection.name),
    );
    return c.json(connection, 200);
  });
}
