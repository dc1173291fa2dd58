import { generateKeyPairSync } from 'node:crypto';
import { type KubeObject, nameOf } from '../../../../shared/base/kube-object.ts';
import { dataOf, decoded } from '../../../../shared/parts/flux/secrets.ts';
import { unitsOf } from '../../../../shared/parts/flux/wanted.ts';
import { createAuthority } from '../../../../shared/pki/certificates.ts';
import { parseSpec } from '../../../../shared/validate/parse.ts';
import { ALL_ROLES, nodeAt, specWith } from '../../../support/fixtures.ts';

export const CERTIFICATE = (await createAuthority('ca')).certificate;
export const PRIVATE_KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  .privateKey.export({ type: 'sec1', format: 'pem' })
  .toString();
export const KNOWN_HOSTS = 'git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5\n';
export const HTTPS_URL = 'https://git.example.com/apps.git';
export const SSH_URL = 'ssh://git@git.example.com/apps.git';
export const GIT = { git_repository: { url: HTTPS_URL } };
export const CHART = { chart: { repository: 'https://charts.example.com' }, version: '1.2.3' };

/** Each as `severity path: message`. */
export function problemsOf(fields: object): string[] {
  const { problems } = parseSpec(JSON.stringify({ nodes: [nodeAt(1, ALL_ROLES)], ...fields }));
  return problems.map(({ severity, path, message }) => `${severity} ${path}: ${message}`);
}

/** By `nameOf`. */
export function rendered(fields: object): Record<string, KubeObject> {
  const objects = unitsOf(specWith(fields)).flatMap((unit) => unit.objects);
  return Object.fromEntries(objects.map((object) => [nameOf(object), object]));
}

export function textsOf(secret: KubeObject): Record<string, string> {
  return Object.fromEntries(Object.entries(dataOf(secret)).map(([key, value]) => [key, decoded(value)]));
}
