import { isDeepStrictEqual } from 'node:util';
import type { Fault } from '../base/errors.ts';
import type { RotateRequest } from '../contract/rotation.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import { hasCustomSecretsKey } from '../pki/encryption.ts';
import { hasLostKeys } from '../pki/lost-keys.ts';
import { hasExternalEtcd, type Spec } from '../spec/schema.ts';

/** RKE's fields ask once: when they appear or change. A new cluster has nothing to rotate. */
export function requestedRotations(applied: Spec | undefined, spec: Spec): RotateRequest[] {
  const { rotate_certificates: certificates, rotate_encryption_key: encryption } = spec;
  const requests: RotateRequest[] = [];
  if (applied && certificates && !isDeepStrictEqual(certificates, applied.rotate_certificates)) {
    const { cacertificates, services } = certificates;
    requests.push(
      cacertificates ? { kind: 'ca' } : { kind: 'certificates', ...(services.length > 0 && { services }) },
    );
  }
  if (applied && encryption && !applied.rotate_encryption_key) requests.push({ kind: 'encryption-key' });
  return requests;
}

/** A cluster that was recovered without its recovery key gets new CAs as soon as every host can take part. */
export function dueRotations(keys: ClusterKeys | undefined, skipped: string[]): RotateRequest[] {
  const isFree = skipped.length === 0 && (keys?.rotation?.kind ?? 'internal-ca') === 'internal-ca';
  return keys && hasLostKeys(keys) && isFree ? [{ kind: 'internal-ca' }] : [];
}

export function rotationFaults({ kind }: RotateRequest, spec: Spec): Fault[] {
  if (kind !== 'encryption-key') return [];
  if (hasCustomSecretsKey(spec))
    return [
      { cause: "Secrets are written with the spec's own key.", remedy: 'Change the keys in custom_config.' },
    ];
  if (!hasExternalEtcd(spec)) return [];
  return [
    {
      cause: 'Keelson cannot see in an external etcd whether a Secret is still under the old key.',
      remedy: 'Put a new key in secrets_encryption_config.custom_config, and rewrite the Secrets.',
    },
  ];
}
