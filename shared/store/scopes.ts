import { z } from 'zod';
import type { Page } from '../contract/requests.ts';
import {
  type EndpointConnection,
  endpointConnectionSchema,
  type Scope,
  scopeSchema,
} from '../contract/scopes.ts';
import { storedForm } from '../format/forms.ts';
import { ABSENT, type Key, type Table } from './table.ts';

export const MAX_CONNECTIONS = 100;

/** By the cluster's name, so that a cluster can be fenced in before it is linked. */
const memberSchema = z.object({ cluster: z.string(), scope: z.string() });

const SCOPE = storedForm('scope', scopeSchema);
const MEMBER = storedForm('scopeMember', memberSchema);
const CONNECTION = storedForm('endpointConnection', endpointConnectionSchema);

const SCOPES = 'SCOPES';
const MEMBERS = 'SCOPE-MEMBERS';

function connectionKey(scope: string, name: string): Key {
  return { pk: `ENDPOINTS#${scope}`, sk: name };
}

function isIn(scope: string): { expression: string; values: Record<string, unknown> } {
  return { expression: 'attribute_not_exists(#pk) OR #scope = :scope', values: { ':scope': scope } };
}

export class Scopes {
  constructor(private readonly table: Table) {}

  list(paging: { after?: string; limit?: number }): Promise<Page<Scope>> {
    return this.table.page({ pk: SCOPES, ...paging }, SCOPE);
  }

  get(name: string): Promise<Scope | undefined> {
    return this.table.get({ pk: SCOPES, sk: name }, SCOPE);
  }

  async put(scope: Scope): Promise<void> {
    await this.table.put({ pk: SCOPES, sk: scope.name }, scope);
  }

  async delete(name: string): Promise<void> {
    for (const connection of await this.connections(name)) await this.deleteConnection(name, connection.name);
    await this.table.delete({ pk: SCOPES, sk: name });
  }

  async scopeOf(cluster: string): Promise<string | undefined> {
    return (await this.table.get({ pk: MEMBERS, sk: cluster }, MEMBER))?.scope;
  }

  async clusters(scope: string): Promise<string[]> {
    const members = await this.table.all({ pk: MEMBERS }, MEMBER);
    return members.filter((member) => member.scope === scope).map((member) => member.cluster);
  }

  /** False if the cluster is in another scope. */
  addCluster(scope: string, cluster: string): Promise<boolean> {
    return this.table.put({ pk: MEMBERS, sk: cluster }, { cluster, scope }, isIn(scope));
  }

  /** False if the cluster is in another scope. */
  removeCluster(scope: string, cluster: string): Promise<boolean> {
    return this.table.delete({ pk: MEMBERS, sk: cluster }, isIn(scope));
  }

  connections(scope: string): Promise<EndpointConnection[]> {
    return this.table.all({ pk: connectionKey(scope, '').pk }, CONNECTION);
  }

  async putConnection(
    scope: string,
    connection: EndpointConnection,
    { onlyIfNew = false } = {},
  ): Promise<void> {
    await this.table.put(connectionKey(scope, connection.name), connection, onlyIfNew ? ABSENT : undefined);
  }

  async deleteConnection(scope: string, name: string): Promise<void> {
    await this.table.delete(connectionKey(scope, name));
  }
}
