import { generateKeyPair, randomBytes, randomUUID, X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';
import { z } from 'zod';
import { rotationStatusSchema } from '../contract/rotation.ts';
import { createAuthority, expiryOf, type KeyPair, keyPairSchema } from './certificates.ts';

/** All entries are trusted and one signs or encrypts, which is what lets a key be rotated in stages. */
export interface Ring<Entry> {
  active: number;
  entries: Entry[];
}

function ringSchema<Entry>(entry: z.ZodType<Entry>): z.ZodType<Ring<Entry>> {
  return z.object({ active: z.number(), entries: z.array(entry).min(1) });
}

export const clusterKeysSchema = z.object({
  /** Hosts remember it, so that state which has lost these keys cannot replace them. */
  id: z.string(),
  authorities: z.object({
    kubernetes: ringSchema(keyPairSchema),
    etcd: ringSchema(keyPairSchema),
    frontProxy: ringSchema(keyPairSchema),
  }),
  serviceAccount: ringSchema(z.object({ publicKey: z.string(), privateKey: z.string() })),
  issuers: ringSchema(z.string()),
  encryption: ringSchema(
    z.object({ name: z.string(), provider: z.enum(['secretbox', 'aescbc', 'identity']), secret: z.string() }),
  ),
  /** A cluster that was taken over keeps these two, which its tokens and its aggregated APIs know. */
  audiences: z.string().optional(),
  frontProxyUser: z.string().optional(),
  /** Opens the cluster's backups. Absent until a generation has them. */
  recoveryKey: z.string().optional(),
  /** Kept with the keys, so that one write changes both. */
  rotation: rotationStatusSchema
    .extend({
      /** The new Kubernetes CA, signed by the old one. */
      bridge: z.string().optional(),
      /** By the API server's clock: pods that are older than this may know only the old key. */
      activeSince: z.string().optional(),
    })
    .optional(),
});
export type ClusterKeys = z.infer<typeof clusterKeysSchema>;
export type AuthorityName = keyof ClusterKeys['authorities'];

export function activeOf<Entry>({ active, entries }: Ring<Entry>): Entry {
  const entry = entries[active];
  if (entry === undefined) throw new Error(`A key ring has no entry ${active}.`);
  return entry;
}

export function activeFirst<Entry>(ring: Ring<Entry>): Entry[] {
  return [activeOf(ring), ...ring.entries.filter((_, index) => index !== ring.active)];
}

export function trustBundle(keys: ClusterKeys, authority: AuthorityName): string {
  return keys.authorities[authority].entries.map((entry) => entry.certificate).join('');
}

export function hasIntermediate({ authorities }: ClusterKeys): boolean {
  return authorities.kubernetes.entries
    .flatMap(({ certificate }) => (certificate ? new X509Certificate(certificate) : []))
    .some(({ subject, issuer }) => subject !== issuer);
}

export function ringOf<Entry>(entry: Entry): Ring<Entry> {
  return { active: 0, entries: [entry] };
}

/** `suffix` keeps the names of successive CAs apart. */
export async function generateAuthorities(
  lifetimeMs?: number,
  suffix = '',
): Promise<Record<AuthorityName, KeyPair>> {
  return {
    kubernetes: await createAuthority(`kubernetes-ca${suffix}`, lifetimeMs),
    etcd: await createAuthority(`etcd-ca${suffix}`, lifetimeMs),
    frontProxy: await createAuthority(`front-proxy-ca${suffix}`, lifetimeMs),
  };
}

/** RSA, because some services that federate with service-account tokens accept nothing else. */
export function generateSigningKey(): Promise<{ publicKey: string; privateKey: string }> {
  return promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
}

export function generateEncryptionKey(name: string): ClusterKeys['encryption']['entries'][number] {
  return { name, provider: 'secretbox', secret: randomBytes(32).toString('base64') };
}

export async function generateClusterKeys(
  clusterDomain: string,
  authorityLifetimeMs?: number,
): Promise<ClusterKeys> {
  const [{ kubernetes, etcd, frontProxy }, serviceAccount] = await Promise.all([
    generateAuthorities(authorityLifetimeMs),
    generateSigningKey(),
  ]);
  return {
    id: randomUUID(),
    authorities: { kubernetes: ringOf(kubernetes), etcd: ringOf(etcd), frontProxy: ringOf(frontProxy) },
    serviceAccount: ringOf(serviceAccount),
    issuers: ringOf(`https://kubernetes.default.svc.${clusterDomain}`),
    encryption: ringOf(generateEncryptionKey('key1')),
  };
}

/** When the first of the CAs that sign expires, in milliseconds since 1970. */
export function authorityExpiry({ authorities }: ClusterKeys): number {
  return Math.min(...Object.values(authorities).map((ring) => expiryOf(activeOf(ring).certificate)));
}

const UNISSUED_AUTHORITY = ringOf({ certificate: '', key: '' });

/** Stands in while a new cluster is planned, since a plan creates nothing. */
export const UNISSUED_KEYS: ClusterKeys = {
  id: '',
  authorities: { kubernetes: UNISSUED_AUTHORITY, etcd: UNISSUED_AUTHORITY, frontProxy: UNISSUED_AUTHORITY },
  serviceAccount: ringOf({ publicKey: '', privateKey: '' }),
  issuers: ringOf(''),
  encryption: ringOf({ name: '', provider: 'secretbox', secret: '' }),
};
