// Lays the values of the spec and the environment over a kubeconfig's. A file that is overridden is not read.
import { dirname } from 'node:path';
import type { ConnectionSpec } from '../../shared/spec/blocks/agent.ts';
import { FieldError, type Warn } from './field-error.ts';
import { readNamedFile } from './files.ts';
import type { Selection, Source } from './kubeconfig.ts';

export const CREDENTIAL_FIELDS = [
  'token',
  'username',
  'password',
  'client_certificate',
  'client_key',
] as const;
export type Credentials = Pick<ConnectionSpec, (typeof CREDENTIAL_FIELDS)[number]>;

export function hasCredentials(connection: ConnectionSpec): boolean {
  return CREDENTIAL_FIELDS.some((field) => connection[field] !== undefined);
}

function contentOf({ file, field }: Source, path: string | undefined, base64?: string): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  try {
    return path && readNamedFile(path, dirname(file));
  } catch (cause) {
    throw new FieldError(field, `${(cause as Error).message} ${file} names it.`);
  }
}

/** A CA and `insecure` are two answers to one question, so either replaces both of the file's, as in kubectl. */
function trustOf(given: ConnectionSpec, { cluster }: Selection, warn: Warn): ConnectionSpec {
  const { insecure, cluster_ca_certificate } = given;
  if (!cluster || cluster_ca_certificate) return { insecure, cluster_ca_certificate };
  const { 'certificate-authority': path, 'certificate-authority-data': data } = cluster;
  if (insecure) {
    if (path || data)
      warn('insecure', "The server's certificate is not checked, though the kubeconfig has a CA.");
    return { insecure };
  }
  return {
    insecure: insecure ?? cluster['insecure-skip-tls-verify'],
    cluster_ca_certificate: contentOf(cluster, path, data),
  };
}

/** Plain HTTP would expose the credential, so it is never assumed. */
function withScheme(host: string | undefined): string | undefined {
  return host && (host.includes('://') ? host : `https://${host}`).replace(/(?<![/:])\/+$/, '');
}

export function endpointOf(given: ConnectionSpec, selection: Selection, warn: Warn): ConnectionSpec {
  const { cluster } = selection;
  const { insecure, cluster_ca_certificate } = trustOf(given, selection, warn);
  return {
    host: withScheme((given.host ?? cluster?.server)?.trim()),
    insecure: insecure || undefined,
    cluster_ca_certificate,
    tls_server_name: given.tls_server_name ?? cluster?.['tls-server-name'],
    proxy_url: cluster?.['proxy-url'] ?? given.proxy_url,
  };
}

function refuseUnsupported(user: NonNullable<Selection['user']>, given: ConnectionSpec): void {
  // To ignore it would be to act with more rights than the kubeconfig asks for.
  if (
    user.as ||
    user['as-uid'] ||
    user['as-groups'].length ||
    Object.keys(user['as-user-extra'] ?? {}).length
  ) {
    throw new FieldError(
      user.field,
      `The user in ${user.file} impersonates another, which is not supported. Choose a user without "as".`,
    );
  }
  if (user['auth-provider'] && !hasCredentials(given) && !given.exec) {
    throw new FieldError(
      user.field,
      `The user in ${user.file} has an auth-provider, which is not supported. Use an exec plugin or a token.`,
    );
  }
}

/** The credentials that need no command to be run. */
export function credentialsOf(given: ConnectionSpec, { user }: Selection, warn: Warn): Credentials {
  if (user) refuseUnsupported(user, given);
  // A plugin in the spec takes the place of the file's credentials, which would otherwise keep it from running.
  const file = given.exec ? undefined : user;
  const credentials = {
    token: given.token ?? (file && (contentOf(file, file.tokenFile) ?? file.token)),
    username: given.username ?? file?.username,
    password: given.password ?? file?.password,
    client_certificate:
      given.client_certificate ??
      (file && contentOf(file, file['client-certificate'], file['client-certificate-data'])),
    client_key: given.client_key ?? (file && contentOf(file, file['client-key'], file['client-key-data'])),
  };
  if (given.token && credentials.client_certificate && !given.client_certificate) {
    warn('token', "The kubeconfig's client certificate is sent too, and Kubernetes tries that first.");
  }
  return credentials;
}
