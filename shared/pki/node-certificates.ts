import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { secondsOf } from '../base/duration.ts';
import { RENEWED_BY_REPAIR, RENEWED_BY_UP } from '../spec/blocks/certificates.ts';
import { nthAddress } from '../spec/cidr.ts';
import { apiAddressOf } from '../spec/kube-vip/settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import {
  expiryOf,
  issueCertificate,
  type KeyPair,
  keyPairSchema,
  lifetimeOf,
  type Profile,
  wasIssuedFor,
} from './certificates.ts';
import { type AuthorityName, activeOf, type ClusterKeys } from './cluster-keys.ts';

export const NETWORK_GROUP = 'keelson:network';
export const KUBE_VIP_GROUP = 'keelson:kube-vip';
export const KUBELET_CLIENT_USER = 'kube-apiserver-kubelet-client';

export function frontProxyUserOf({ frontProxyUser = 'front-proxy-client' }: ClusterKeys): string {
  return frontProxyUser;
}

export const nodeCertificatesSchema = z.record(
  z.string(),
  keyPairSchema.extend({
    profileDigest: z.string(),
    expiresAt: z.number(),
    lifetimeMs: z.number(),
  }),
);
export type NodeCertificates = z.infer<typeof nodeCertificatesSchema>;

export type CertificateName =
  | 'etcd'
  | 'apiserver'
  | 'apiserver-etcd-client'
  | 'apiserver-kubelet-client'
  | 'front-proxy-client'
  | 'controller-manager'
  | 'scheduler'
  | 'kubelet-client'
  | 'kubelet-server'
  | 'kube-proxy'
  | 'network'
  | 'kube-vip'
  | 'health-check';

type SignedProfile = Profile & { authority: AuthorityName };
type Profiles = Partial<Record<CertificateName, SignedProfile>>;

function client(commonName: string, group?: string): SignedProfile {
  return { authority: 'kubernetes', commonName, group, usages: ['client'] };
}

function server(commonName: string, hosts: string[]): SignedProfile {
  return { authority: 'kubernetes', commonName, usages: ['server'], hosts: [...new Set(hosts)] };
}

function controlPlaneProfiles(spec: Spec, node: NodeSpec, keys: ClusterKeys): Profiles {
  const virtualIp = apiAddressOf(spec);
  return {
    apiserver: server('kube-apiserver', [
      node.hostname_override,
      node.address,
      node.internal_address,
      '127.0.0.1',
      'localhost',
      nthAddress(spec.services['kube-api'].service_cluster_ip_range, 1),
      'kubernetes',
      'kubernetes.default',
      'kubernetes.default.svc',
      `kubernetes.default.svc.${spec.services.kubelet.cluster_domain}`,
      ...spec.authentication.sans,
      ...(virtualIp ? [virtualIp] : []),
    ]),
    'apiserver-etcd-client': { ...client('kube-apiserver-etcd-client'), authority: 'etcd' },
    'apiserver-kubelet-client': client(KUBELET_CLIENT_USER),
    'front-proxy-client': { ...client(frontProxyUserOf(keys)), authority: 'frontProxy' },
    'controller-manager': client('system:kube-controller-manager'),
    scheduler: client('system:kube-scheduler'),
    ...(spec.kube_vip && {
      'kube-vip': client(`${KUBE_VIP_GROUP}:${node.hostname_override}`, KUBE_VIP_GROUP),
    }),
  };
}

function profilesOf(spec: Spec, node: NodeSpec, keys: ClusterKeys): Profiles {
  const name = node.hostname_override;
  const profiles: Profiles = {
    'kubelet-client': client(`system:node:${name}`, 'system:nodes'),
    'kubelet-server': server(name, [name, node.internal_address]),
    'kube-proxy': client('system:kube-proxy'),
    network: client(`keelson:network:${name}`, NETWORK_GROUP),
    ...(node.role.includes('controlplane')
      ? controlPlaneProfiles(spec, node, keys)
      : { 'health-check': client(`keelson:health-check:${name}`) }),
  };
  if (node.role.includes('etcd')) {
    const hosts = [name, node.internal_address, '127.0.0.1', 'localhost'];
    profiles.etcd = { ...server(name, hosts), authority: 'etcd', usages: ['server', 'client'] };
  }
  return profiles;
}

function digestOf(profile: SignedProfile, authority: KeyPair): string {
  return sha256(JSON.stringify([profile, authority.certificate]));
}

export function lifetimeMsOf(spec: Spec): number {
  return secondsOf(spec.certificates.lifetime) * 1000;
}

/** The stored certificates that still fit the node, with enough life left. A repair lets them get older than `up` does. */
export function usableCertificates(
  spec: Spec,
  node: NodeSpec,
  keys: ClusterKeys,
  stored: NodeCertificates,
  { isRepair }: { isRepair?: boolean },
): NodeCertificates {
  const lifetimeMs = lifetimeMsOf(spec);
  const mustLastUntil = Date.now() + lifetimeMs * (isRepair ? RENEWED_BY_REPAIR : RENEWED_BY_UP);
  const usable: NodeCertificates = {};
  for (const [name, profile] of Object.entries(profilesOf(spec, node, keys))) {
    const certificate = stored[name];
    const authority = activeOf(keys.authorities[profile.authority]);
    if (certificate?.profileDigest !== digestOf(profile, authority)) continue;
    const isFresh = certificate.lifetimeMs === lifetimeMs && certificate.expiresAt > mustLastUntil;
    // A CA whose key is lost issues no better one.
    if (isFresh || !authority.key) usable[name] = certificate;
  }
  return usable;
}

/** The names of those that `usable` lacks, and that cannot be issued because their CA's key is lost. */
export function unobtainable(
  spec: Spec,
  node: NodeSpec,
  keys: ClusterKeys,
  usable: NodeCertificates,
): string[] {
  return Object.entries(profilesOf(spec, node, keys))
    .filter(([name, { authority }]) => !usable[name] && !activeOf(keys.authorities[authority]).key)
    .map(([name]) => name);
}

/** Of the pairs that were found on a host, the first for each purpose that the cluster's CAs issued to this very node. */
export function adoptCertificates(
  spec: Spec,
  node: NodeSpec,
  keys: ClusterKeys,
  found: KeyPair[],
): NodeCertificates {
  const adopted: NodeCertificates = {};
  for (const [name, profile] of Object.entries(profilesOf(spec, node, keys))) {
    const authority = activeOf(keys.authorities[profile.authority]);
    const { certificate, key } = found.find((pair) => wasIssuedFor(pair, authority, profile)) ?? {};
    if (!certificate || !key) continue;
    const [measured, wanted] = [lifetimeOf(certificate), lifetimeMsOf(spec)];
    adopted[name] = {
      certificate,
      key,
      profileDigest: digestOf(profile, authority),
      expiresAt: expiryOf(certificate),
      lifetimeMs: Math.abs(measured - wanted) <= 1000 ? wanted : measured,
    };
  }
  return adopted;
}

/** Issues what `usable` lacks. */
export async function completeCertificates(
  spec: Spec,
  node: NodeSpec,
  keys: ClusterKeys,
  usable: NodeCertificates,
): Promise<NodeCertificates> {
  const certificates = { ...usable };
  const lifetimeMs = lifetimeMsOf(spec);
  for (const [name, profile] of Object.entries(profilesOf(spec, node, keys))) {
    const authority = activeOf(keys.authorities[profile.authority]);
    certificates[name] ??= {
      ...(await issueCertificate(authority, profile, lifetimeMs)),
      profileDigest: digestOf(profile, authority),
      expiresAt: Date.now() + lifetimeMs,
      lifetimeMs,
    };
  }
  return certificates;
}
