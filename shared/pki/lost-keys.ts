// No host holds the keys of etcd's CA and the front proxy's. A cluster that is recovered without its recovery key goes
// on under those CAs, with empty keys, until a rotation has replaced them.

import type { Fault } from '../base/errors.ts';
import type { KeyPair } from './certificates.ts';
import { activeOf, type ClusterKeys } from './cluster-keys.ts';

export const INTERNAL_AUTHORITIES = ['etcd', 'frontProxy'] as const;

export const KEYS_LOST: Fault = {
  cause:
    "The keys of etcd's CA and the front proxy's were lost with the last home, so they can issue no certificate.",
  remedy: "Run 'keelson up' with the spec as it was last applied, which replaces those CAs.",
};

export function hasLostKeys({ authorities }: ClusterKeys): boolean {
  return INTERNAL_AUTHORITIES.some((name) => !activeOf(authorities[name]).key);
}

function withEachKey(
  { authorities }: ClusterKeys,
  keyOf: (entry: KeyPair) => string,
): ClusterKeys['authorities'] {
  const rings = INTERNAL_AUTHORITIES.map((name) => {
    const { active, entries } = authorities[name];
    return [name, { active, entries: entries.map((entry) => ({ ...entry, key: keyOf(entry) })) }];
  });
  return { ...authorities, ...Object.fromEntries(rings) };
}

/** No more than root on a control plane can read anyway. Each field is named, so that a new one is left out. */
export function keysOfControlPlane(keys: ClusterKeys): ClusterKeys {
  const { id, serviceAccount, issuers, encryption, audiences, frontProxyUser, rotation } = keys;
  const authorities = withEachKey(keys, () => '');
  return { id, authorities, serviceAccount, issuers, encryption, audiences, frontProxyUser, rotation };
}

/** A home that is out of date still has the keys of the CAs that have not changed since. */
export function withKeysFrom(known: ClusterKeys | undefined, keys: ClusterKeys): ClusterKeys {
  const pairs = INTERNAL_AUTHORITIES.flatMap((name) => known?.authorities[name].entries ?? []);
  const keyOf = ({ certificate, key }: KeyPair): string =>
    key || (pairs.find((pair) => pair.certificate === certificate)?.key ?? '');
  return { ...keys, authorities: withEachKey(keys, keyOf) };
}
