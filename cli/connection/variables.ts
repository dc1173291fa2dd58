import { delimiter } from 'node:path';
import type { ConnectionSpec } from '../../shared/spec/blocks/agent.ts';
import type { Field } from './field-error.ts';

const VARIABLES = {
  host: 'KUBE_HOST',
  username: 'KUBE_USER',
  password: 'KUBE_PASSWORD',
  token: 'KUBE_TOKEN',
  insecure: 'KUBE_INSECURE',
  tls_server_name: 'KUBE_TLS_SERVER_NAME',
  client_certificate: 'KUBE_CLIENT_CERT_DATA',
  client_key: 'KUBE_CLIENT_KEY_DATA',
  cluster_ca_certificate: 'KUBE_CLUSTER_CA_CERT_DATA',
  config_path: 'KUBE_CONFIG_PATH',
  config_paths: 'KUBE_CONFIG_PATHS',
  config_context: 'KUBE_CTX',
  config_context_auth_info: 'KUBE_CTX_AUTH_INFO',
  config_context_cluster: 'KUBE_CTX_CLUSTER',
  proxy_url: 'KUBE_PROXY_URL',
} satisfies Partial<Record<Field, string>>;

/** For each value that is not written in the spec, where it came from. */
export type Origins = Partial<Record<Field, string>>;

export function withVariables(
  connection: ConnectionSpec,
  env: NodeJS.ProcessEnv,
): { given: ConnectionSpec; origins: Origins } {
  const given = { ...connection };
  const origins: Origins = {};
  if (given.config_paths?.length === 0) delete given.config_paths;
  for (const field of Object.keys(VARIABLES) as (keyof typeof VARIABLES)[]) {
    const text = env[VARIABLES[field]];
    if (!text || given[field] !== undefined) continue;
    origins[field] = VARIABLES[field];
    if (field === 'insecure') given.insecure = ['true', '1', 'on'].includes(text);
    else if (field === 'config_paths') given.config_paths = text.split(delimiter).filter(Boolean);
    else given[field] = text;
  }
  return { given, origins };
}
