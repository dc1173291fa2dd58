import { counted } from '../../../shared/contract/counted.ts';
import type { EndpointConnection, ScopeDetail } from '../../../shared/contract/scopes.ts';
import { MAX_CONNECTIONS } from '../../../shared/store/scopes.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import type { Call, Handlers } from '../handler.ts';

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
  { services, store, caller }: Call,
  [scope, action, detail]: [scope: string, action: string, detail?: string],
  change: () => Promise<Result>,
): Promise<Result> {
  await store.audit.record(undefined, { action: `scope ${scope}: ${action}`, by: caller, detail });
  const result = await change();
  await services.flush();
  return result;
}

function inAnotherScope(cluster: string): Refusal {
  return new Refusal(409, 'Conflict', `The cluster "${cluster}" is in another scope.`);
}

export const scopeHandlers = {
  async listScopes({ store, query }) {
    return store.scopes.list(query);
  },

  async getScope({ store, params }) {
    return requireScope(store, params.scope);
  },

  async putScope(call) {
    const { store, params, body } = call;
    const scope = { name: params.scope, ...body };
    await recorded(call, [scope.name, 'put', scope.publicNetworkAccess], () => store.scopes.put(scope));
    return requireScope(store, scope.name);
  },

  async deleteScope(call) {
    const { store, params } = call;
    const scope = await requireScope(store, params.scope);
    if (scope.clusters.length > 0) {
      throw new Refusal(
        409,
        'Conflict',
        `The scope still holds ${counted(scope.clusters.length, 'cluster')}. Empty it first.`,
      );
    }
    await recorded(call, [scope.name, 'delete'], () => store.scopes.delete(scope.name));
    return scope;
  },

  async addToScope(call) {
    const {
      store,
      params: { scope, name },
    } = call;
    await requireScope(store, scope);
    if (!(await recorded(call, [scope, 'add', name], () => store.scopes.addCluster(scope, name))))
      throw inAnotherScope(name);
    return requireScope(store, scope);
  },

  async removeFromScope(call) {
    const {
      store,
      params: { scope, name },
    } = call;
    if (!(await recorded(call, [scope, 'remove', name], () => store.scopes.removeCluster(scope, name))))
      throw inAnotherScope(name);
    return requireScope(store, scope);
  },

  async getConnection({ store, params }) {
    return requireConnection(store, params);
  },

  async putConnection(call) {
    const {
      store,
      params: { scope, connection: name },
      body,
    } = call;
    const connection = { name, ...body };
    const others = (await requireScope(store, scope)).connections.filter((other) => other.name !== name);
    const twin = others.find((other) => other.vpcEndpointId === connection.vpcEndpointId);
    if (twin) throw new Refusal(409, 'Conflict', `That endpoint already has the connection "${twin.name}".`);
    if (others.length >= MAX_CONNECTIONS)
      throw new Refusal(409, 'Conflict', `A scope may have ${MAX_CONNECTIONS} connections.`);
    await recorded(call, [scope, connection.status, connection.vpcEndpointId], () =>
      store.scopes.putConnection(scope, connection),
    );
    return connection;
  },

  async deleteConnection(call) {
    const { store, params } = call;
    const { scope } = params;
    const connection = await requireConnection(store, params);
    await recorded(call, [scope, 'disconnect', connection.vpcEndpointId], () =>
      store.scopes.deleteConnection(scope, connection.name),
    );
    return connection;
  },
} satisfies Partial<Handlers>;
