// The keys at each stage of a rotation. Hosts at one stage work with hosts at the next, so they can change in waves.

import { randomBytes } from 'node:crypto';
import { secondsOf } from '../../base/duration.ts';
import type { RotatedService, RotationKind } from '../../contract/rotation.ts';
import { crossSign } from '../../pki/certificates.ts';
import {
  activeOf,
  type ClusterKeys,
  generateAuthorities,
  generateEncryptionKey,
  generateSigningKey,
  type Ring,
} from '../../pki/cluster-keys.ts';
import type { CertificateName, NodeCertificates } from '../../pki/node-certificates.ts';
import type { Spec } from '../../spec/schema.ts';

export type StagedKind = Exclude<RotationKind, 'certificates' | 'recovery-key'>;

type RingChange = <Entry>(ring: Ring<Entry>) => Ring<Entry>;

const activateNewest: RingChange = ({ entries }) => ({ entries, active: entries.length - 1 });
const keepActive: RingChange = (ring) => ({ entries: [activeOf(ring)], active: 0 });

function append<Entry>({ entries, active }: Ring<Entry>, entry: Entry): Ring<Entry> {
  return { entries: [...entries, entry], active };
}

function changeRings(keys: ClusterKeys, kind: StagedKind, change: RingChange): ClusterKeys {
  if (kind === 'service-account-key') return { ...keys, serviceAccount: change(keys.serviceAccount) };
  if (kind === 'encryption-key') return { ...keys, encryption: change(keys.encryption) };
  const { kubernetes, etcd, frontProxy } = keys.authorities;
  return {
    ...keys,
    authorities: {
      kubernetes: kind === 'ca' ? change(kubernetes) : kubernetes,
      etcd: change(etcd),
      frontProxy: change(frontProxy),
    },
  };
}

export async function withNewKeyTrusted(
  keys: ClusterKeys,
  kind: StagedKind,
  spec: Spec,
): Promise<ClusterKeys> {
  const rotation = { kind, stage: 'trusted' } as const;
  // Not counted, since a restore can bring back keys that a count has passed.
  const suffix = `-${randomBytes(4).toString('hex')}`;
  if (kind === 'service-account-key')
    return { ...keys, rotation, serviceAccount: append(keys.serviceAccount, await generateSigningKey()) };
  if (kind === 'encryption-key')
    return { ...keys, rotation, encryption: append(keys.encryption, generateEncryptionKey(`key${suffix}`)) };

  const fresh = await generateAuthorities(secondsOf(spec.certificates.ca_lifetime) * 1000, suffix);
  const { kubernetes, etcd, frontProxy } = keys.authorities;
  const internal = { etcd: append(etcd, fresh.etcd), frontProxy: append(frontProxy, fresh.frontProxy) };
  if (kind === 'internal-ca') return { ...keys, rotation, authorities: { kubernetes, ...internal } };
  return {
    ...keys,
    rotation: { ...rotation, bridge: await crossSign(activeOf(kubernetes), fresh.kubernetes) },
    authorities: { kubernetes: append(kubernetes, fresh.kubernetes), ...internal },
  };
}

/** CAs that were about to come into use are of none without their keys, so others are trusted in their place. */
export async function withUsableSuccessors(keys: ClusterKeys, spec: Spec): Promise<ClusterKeys> {
  const { active, entries } = keys.authorities.etcd;
  if (active === entries.length - 1 || entries.at(-1)?.key) return keys;
  return { ...(await withNewKeyTrusted(keys, 'internal-ca', spec)), rotation: keys.rotation };
}

export function withNewKeyActive(keys: ClusterKeys, kind: StagedKind): ClusterKeys {
  return {
    ...changeRings(keys, kind, activateNewest),
    rotation: { ...keys.rotation, kind, stage: 'active' },
  };
}

export function withOldKeysRetired(keys: ClusterKeys, kind: StagedKind): ClusterKeys {
  return { ...changeRings(keys, kind, keepActive), rotation: { kind, stage: 'retired' } };
}

/** Nothing works under an expired CA, so there is nothing to keep working in between. */
export async function withAuthoritiesReplaced(keys: ClusterKeys, spec: Spec): Promise<ClusterKeys> {
  const trusted = await withNewKeyTrusted(keys, 'ca', spec);
  return {
    ...withOldKeysRetired(withNewKeyActive(trusted, 'ca'), 'ca'),
    rotation: { kind: 'ca', stage: 'replaced' },
  };
}

const CERTIFICATES_OF: Record<RotatedService, CertificateName[]> = {
  etcd: ['etcd'],
  'kube-apiserver': ['apiserver', 'apiserver-etcd-client', 'apiserver-kubelet-client', 'front-proxy-client'],
  'kube-controller-manager': ['controller-manager'],
  'kube-scheduler': ['scheduler'],
  kubelet: ['kubelet-client', 'kubelet-server'],
  'kube-proxy': ['kube-proxy'],
};

/** What is left out gets issued again. With no services named, that is everything. */
export function withoutCertificatesOf(
  stored: NodeCertificates,
  services?: RotatedService[],
): NodeCertificates {
  const names: string[] = services?.flatMap((service) => CERTIFICATES_OF[service]) ?? Object.keys(stored);
  return Object.fromEntries(Object.entries(stored).filter(([name]) => !names.includes(name)));
}
