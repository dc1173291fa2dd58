import { escape as percentEncoded } from 'node:querystring';
import type { KubeObject } from '../../base/kube-object.ts';
import { MASK } from '../../spec/access-values.ts';
import { parseValues } from './helm-values.ts';
import { objectOf } from './kinds.ts';

export type SecretData = Record<string, string | Buffer | undefined>;

/** Undefined if there is nothing to hold. */
export function secretOf(
  name: string,
  namespace: string,
  values: SecretData,
  type = 'Opaque',
): KubeObject | undefined {
  const entries = Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, Buffer.from(value).toString('base64')]],
  );
  return entries.length > 0
    ? objectOf('Secret', name, namespace, { type, data: Object.fromEntries(entries) })
    : undefined;
}

export function loginSecretOf(
  name: string,
  namespace: string,
  login: { registry: string; username?: string; password?: string },
): KubeObject | undefined {
  const { registry, username, password } = login;
  if (!username) return undefined;
  const auth = Buffer.from(`${username}:${password}`).toString('base64');
  const config = JSON.stringify({ auths: { [registry]: { username, password, auth } } });
  return secretOf(name, namespace, { '.dockerconfigjson': config }, 'kubernetes.io/dockerconfigjson');
}

export function referenceTo(object: KubeObject | undefined): { name: string } | undefined {
  return object && { name: object.metadata.name };
}

export function dataOf(object: KubeObject): Record<string, string> {
  return object.kind === 'Secret' ? ((object.data ?? {}) as Record<string, string>) : {};
}

export function decoded(base64: string): string {
  return Buffer.from(base64, 'base64').toString();
}

/** Flux wants these in a Secret, but masking them would only garble its messages. */
const HARMLESS_KEY = /^(username|known_hosts|ca\.crt|tenantId|clientId|clientCertificateSendChain)$/;
/** Masking anything shorter would show the secret by its gaps. */
const MIN_REDACTED_LENGTH = 4;

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value ?? {}).flatMap(([key, child]) => (key === 'username' ? [] : textsIn(child)));
}

function spellingsOf(key: string, base64: string): string[] {
  const text = decoded(base64);
  const values = ['values.yaml', '.dockerconfigjson'].includes(key) ? parseValues(text) : undefined;
  // `echo token | base64` adds a line break, which a message that quotes the token lacks.
  return (values ? textsIn(values) : [text, text.trim()]).flatMap((secret) => [
    secret,
    Buffer.from(secret).toString('base64'),
    JSON.stringify(secret).slice(1, -1),
    percentEncoded(secret),
    // Flux drops the line breaks of a value that it substitutes.
    secret.replaceAll('\n', ''),
  ]);
}

/** Flux quotes the manifests that it cannot apply, and with them any secret that was substituted. */
export function redactorFor(objects: KubeObject[]): (text: string) => string {
  const secrets = objects
    .flatMap((object) => Object.entries(dataOf(object)))
    .flatMap(([key, value]) => (HARMLESS_KEY.test(key) ? [] : spellingsOf(key, value)))
    .filter((secret) => secret.length >= MIN_REDACTED_LENGTH)
    .sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((result, secret) => result.replaceAll(secret, MASK), text);
}

export function withMaskedValues(object: KubeObject): KubeObject {
  if (object.kind !== 'Secret') return object;
  // The mask is no base64, so an API server refuses it, and it cannot replace a real value by mistake.
  return { ...object, data: Object.fromEntries(Object.keys(dataOf(object)).map((key) => [key, MASK])) };
}
