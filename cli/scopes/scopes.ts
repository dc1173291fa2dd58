import type { KeelsonClient } from '../../shared/contract/client.ts';
import {
  type EndpointConnection,
  type ScopeDetail,
  scopeSettingsSchema,
} from '../../shared/contract/scopes.ts';
import { unlessMissing } from '../../shared/contract/transport.ts';
import { connect, remoteHome } from '../connect.ts';
import { print, printJson, table, tell } from '../terminal/output.ts';

interface Options {
  json?: boolean;
}

interface Decision extends Options {
  status: EndpointConnection['status'];
  vpcEndpoint?: string;
  description?: string;
  actionsRequired?: string;
}

async function scopes(): Promise<KeelsonClient['scopes']> {
  return (await connect()).scopes;
}

function formatConnections(connections: EndpointConnection[]): string {
  const rows = connections.map(({ name, vpcEndpointId, status, description, actionsRequired }) => {
    return [name, vpcEndpointId, status, description, actionsRequired];
  });
  return table([['CONNECTION', 'ENDPOINT', 'STATUS', 'DESCRIPTION', 'ACTIONS REQUIRED'], ...rows]);
}

function printConnection(connection: EndpointConnection, { json }: Options): void {
  if (json) printJson(connection);
  else print(formatConnections([connection]));
}

function formatScope(scope: ScopeDetail): string {
  const summary = table([
    ['Scope:', scope.name],
    ['Description:', scope.description],
    ['Public network access:', scope.publicNetworkAccess],
    ['Clusters:', scope.clusters.join(', ')],
  ]);
  return scope.connections.length > 0 ? `${summary}\n\n${formatConnections(scope.connections)}` : summary;
}

function printScope(scope: ScopeDetail, { json }: Options): void {
  if (json) printJson(scope);
  else print(formatScope(scope));
}

function warnOfLockout({ publicNetworkAccess, clusters, connections }: ScopeDetail): void {
  if (clusters.length === 0 || publicNetworkAccess === 'Enabled') return;
  if (remoteHome() !== 'a home on AWS')
    tell("An embedded home has no VPC endpoints, so these clusters' heartbeats are refused.");
  else if (!connections.some(({ status }) => status === 'Approved'))
    tell("No endpoint is approved yet, so these clusters' heartbeats are refused.");
}

export async function list({ json }: Options): Promise<void> {
  const all = await (await scopes()).list();
  if (json) return printJson(all);
  const rows = all.map(({ name, publicNetworkAccess, description }) => [
    name,
    publicNetworkAccess,
    description,
  ]);
  print(table([['SCOPE', 'PUBLIC NETWORK ACCESS', 'DESCRIPTION'], ...rows]));
}

export async function show(name: string, connection: string | undefined, options: Options): Promise<void> {
  const client = await scopes();
  if (connection) printConnection(await client.connection(name, connection), options);
  else printScope(await client.get(name), options);
}

export async function set(
  name: string,
  options: Options & { publicNetworkAccess?: string; description?: string },
): Promise<void> {
  const client = await scopes();
  const current = await client.get(name).catch(unlessMissing);
  const access = options.publicNetworkAccess?.toLowerCase().replace(/^./, (first) => first.toUpperCase());
  const parsed = scopeSettingsSchema.shape.publicNetworkAccess.safeParse(
    access ?? current?.publicNetworkAccess,
  );
  if (!parsed.success) throw new Error('--public-network-access: Must be Enabled or Disabled.');
  const description = options.description ?? current?.description;
  const scope = await client.put(name, { publicNetworkAccess: parsed.data, description });
  printScope(scope, options);
  warnOfLockout(scope);
}

export async function deleteScope(name: string, { json }: Options): Promise<void> {
  const scope = await (await scopes()).delete(name);
  if (json) printJson(scope);
  else print(`The scope ${name} is deleted.`);
}

export async function add(name: string, cluster: string, options: Options): Promise<void> {
  const scope = await (await scopes()).addCluster(name, cluster);
  printScope(scope, options);
  warnOfLockout(scope);
}

export async function remove(name: string, cluster: string, options: Options): Promise<void> {
  printScope(await (await scopes()).removeCluster(name, cluster), options);
}

export async function decide(scope: string, name: string, decision: Decision): Promise<void> {
  const client = await scopes();
  const current = await client.connection(scope, name).catch(unlessMissing);
  const connection = await client.putConnection(scope, name, {
    status: decision.status,
    vpcEndpointId: decision.vpcEndpoint ?? current?.vpcEndpointId ?? name,
    description: decision.description ?? current?.description,
    actionsRequired: decision.actionsRequired,
  });
  printConnection(connection, decision);
}

export async function disconnect(scope: string, name: string, { json }: Options): Promise<void> {
  const connection = await (await scopes()).deleteConnection(scope, name);
  if (json) printJson(connection);
  else print(`The connection ${name} is deleted.`);
}
