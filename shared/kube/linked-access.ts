// How Keelson dials a cluster that it did not build. The user's credential serves one run; a token of Keelson's own
// serves from then on, since nothing here can renew the user's.

import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { PermanentError } from '../base/errors.ts';
import type { SiteDialer } from '../site/dialer.ts';
import type { ConnectionSpec } from '../spec/blocks/agent.ts';
import type { ClusterState } from '../store/cluster-state.ts';
import { KubeClient } from './client.ts';

const SECRET_NAME = 'link-access';

const accessSchema = z.object({ endpoint: z.string(), token: z.string() });

export function hasCredential({ token, password, client_key }: ConnectionSpec): boolean {
  return Boolean(token ?? password ?? client_key);
}

export function withoutCredential(connection: ConnectionSpec): ConnectionSpec {
  const { token, username, password, client_certificate, client_key, ...endpoint } = connection;
  return endpoint;
}

/** Covers all that decides who receives a request. */
function endpointDigest(
  { host, insecure = false, tls_server_name, cluster_ca_certificate, proxy_url }: ConnectionSpec,
  site?: string,
): string {
  return sha256(JSON.stringify([host, insecure, tls_server_name, cluster_ca_certificate, site ?? proxy_url]));
}

/** Undefined unless it was obtained from this very endpoint. */
export async function storedToken(
  state: ClusterState,
  connection: ConnectionSpec,
  site?: string,
): Promise<string | undefined> {
  const stored = await state.secret(SECRET_NAME);
  const access = stored === undefined ? undefined : accessSchema.parse(JSON.parse(stored));
  return access?.endpoint === endpointDigest(connection, site) ? access.token : undefined;
}

export function storeToken(
  state: ClusterState,
  connection: ConnectionSpec,
  token: string,
  site?: string,
): Promise<void> {
  return state.putSecret(SECRET_NAME, JSON.stringify({ endpoint: endpointDigest(connection, site), token }));
}

export function forgetToken(state: ClusterState): Promise<void> {
  return state.deleteSecret(SECRET_NAME);
}

/** With the connection's own credential if it has one, and else with the stored token. */
export async function dialLinked(
  state: ClusterState,
  connection: ConnectionSpec,
  site?: SiteDialer,
): Promise<KubeClient> {
  if (hasCredential(connection)) return KubeClient.direct(connection, site);
  const token = await storedToken(state, connection, site?.name);
  if (token) return KubeClient.direct({ ...connection, token }, site);
  throw new PermanentError({
    host: connection.host,
    cause: 'The connection has no credential, and none is stored for this address, CA, proxy and site.',
    remedy: 'Give a token, a client certificate, an exec plugin or a kubeconfig.',
  });
}
