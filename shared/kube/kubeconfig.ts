import { yaml } from '../base/yaml.ts';
import type { Kubeconfig, KubeconfigType } from '../contract/kubeconfig.ts';
import type { KeyPair, Profile } from '../pki/certificates.ts';
import { isIpv6 } from '../spec/cidr.ts';
import { API_PORT } from '../spec/ports.ts';

/** Bound to cluster-admin by RBAC. Unlike `system:masters`, its rights can be taken away. */
export const ADMIN_GROUP = 'keelson:admins';

export interface KubeconfigOptions {
  cluster: string;
  server: string;
  ca: string;
  user: string;
  credentials: KeyPair;
  /** By default, the cluster's name. */
  context?: string;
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

export function renderKubeconfig(options: KubeconfigOptions): Record<string, unknown> {
  const { cluster, server, ca, user, credentials, context = cluster } = options;
  const entry = `${user}@${cluster}`;
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: cluster, cluster: { server, 'certificate-authority-data': base64(ca) } }],
    users: [
      {
        name: entry,
        user: {
          'client-certificate-data': base64(credentials.certificate),
          'client-key-data': base64(credentials.key),
        },
      },
    ],
    contexts: [{ name: context, context: { cluster, user: entry } }],
    'current-context': context,
  };
}

export function deliverKubeconfig(options: KubeconfigOptions, expiresAt: string): Kubeconfig {
  const config = renderKubeconfig(options);
  return { kubeconfig: yaml(config), config, user: options.user, expiresAt };
}
