import { yaml } from '../base/yaml.ts';
import type { Kubeconfig, KubeconfigType } from '../contract/kubeconfig.ts';
import type { Binding } from '../model/binding.ts';
import type { KeyPair, Profile } from '../pki/certificates.ts';
import type { OidcSpec } from '../spec/blocks/oidc.ts';
import { isIpv6 } from '../spec/cidr.ts';
import { API_PORT } from '../spec/ports.ts';

/** Bound to cluster-admin by RBAC. Unlike `system:masters`, its rights can be taken away. */
export const ADMIN_GROUP = 'keelson:admins';

/** The group by which a certificate has a role. */
export function groupOf({ role, namespace }: Binding): string {
  if (namespace) return `keelson:${role}:${namespace}`;
  return role === 'admin' ? ADMIN_GROUP : `keelson:${role}`;
}

export interface KubeconfigOptions {
  cluster: string;
  server: string;
  ca: string;
  user: string;
  credentials: KeyPair;
  /** By default, the cluster's name. */
  context?: string;
  namespace?: string;
}

export type Identity = Pick<Profile, 'commonName' | 'group'>;

/** The names to which Kubernetes' own RBAC and its Node authorizer give each component's rights. */
export function componentIdentity(type: Exclude<KubeconfigType, 'admin'>, nodeName = ''): Identity {
  if (type === 'worker') return { commonName: `system:node:${nodeName}`, group: 'system:nodes' };
  const commonName = `system:${type}`;
  return { commonName, group: type === 'kube-proxy' ? 'system:node-proxier' : commonName };
}

/** Merging a component's kubeconfig must not replace the administrator's context. */
export function contextName(type: KubeconfigType, user: string, cluster: string): string {
  return type === 'admin' ? cluster : `${user}@${cluster}`;
}

/** Takes a URL or an address. */
export function serverUrl(server: string): string {
  if (server.includes('://')) return server;
  return `https://${isIpv6(server) ? `[${server}]` : server}:${API_PORT}`;
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

/** `login` is what kubectl's file has under `user`. */
export function renderWithLogin(
  options: Omit<KubeconfigOptions, 'credentials'>,
  login: object,
): Record<string, unknown> {
  const { cluster, server, ca, user, namespace, context = cluster } = options;
  const entry = `${user}@${cluster}`;
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: cluster, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [{ name: entry, user: login }],
    contexts: [{ name: context, context: { cluster, user: entry, ...(namespace && { namespace }) } }],
    'current-context': context,
  };
}

export function renderKubeconfig(options: KubeconfigOptions): Record<string, unknown> {
  const { certificate, key } = options.credentials;
  return renderWithLogin(options, {
    'client-certificate-data': base64(certificate),
    'client-key-data': base64(key),
  });
}

export const EXEC_API_VERSION = 'client.authentication.k8s.io/v1';

/** Signs in through the kubelogin plugin, which opens a browser and keeps the tokens. */
export function oidcLogin({ issuer_url, client_id, scopes, ca }: OidcSpec): object {
  const args = [
    ...['oidc-login', 'get-token', `--oidc-issuer-url=${issuer_url}`, `--oidc-client-id=${client_id}`],
    ...scopes.filter((scope) => scope !== 'openid').map((scope) => `--oidc-extra-scope=${scope}`),
    ...(ca ? [`--certificate-authority-data=${base64(ca)}`] : []),
  ];
  return { exec: { apiVersion: EXEC_API_VERSION, command: 'kubectl', args, interactiveMode: 'IfAvailable' } };
}

export function deliverKubeconfig(options: KubeconfigOptions, expiresAt: string): Kubeconfig {
  const config = renderKubeconfig(options);
  return { kubeconfig: yaml(config), config, user: options.user, expiresAt };
}
