// The CA and the service-account key that a spec brings. A cluster takes them when it is created, and only then.
import { createPublicKey, X509Certificate } from 'node:crypto';
import type { Spec } from '../spec/schema.ts';
import { activeOf, type ClusterKeys } from './cluster-keys.ts';

/** Of a chain, only the first certificate is kept: trusting its root would admit all that the root has signed. */
function suppliedBy({ certificates: { ca_certificate, ca_key, service_account_key: signing } }: Spec) {
  const publicKey = signing && createPublicKey(signing).export({ type: 'spki', format: 'pem' }).toString();
  return {
    authority: ca_certificate &&
      ca_key && { certificate: new X509Certificate(ca_certificate).toString(), key: ca_key },
    signingKey: signing && publicKey && { publicKey, privateKey: signing },
  };
}

export function withSuppliedKeys(keys: ClusterKeys, spec: Spec): ClusterKeys {
  const { authority, signingKey } = suppliedBy(spec);
  return {
    ...keys,
    ...(authority && {
      authorities: { ...keys.authorities, kubernetes: { active: 0, entries: [authority] } },
    }),
    ...(signingKey && { serviceAccount: { active: 0, entries: [signingKey] } }),
  };
}

export function suppliedKeyNotes(keys: ClusterKeys | undefined, spec: Spec): string[] {
  if (!keys) return [];
  const { authority, signingKey } = suppliedBy(spec);
  const unused = [
    authority && authority.certificate !== activeOf(keys.authorities.kubernetes).certificate && 'CA',
    signingKey && signingKey.publicKey !== activeOf(keys.serviceAccount).publicKey && 'service-account key',
  ];
  return unused
    .filter(Boolean)
    .map((what) => `The spec's ${what} has no effect, since the cluster has another already.`);
}
