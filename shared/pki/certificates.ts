import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes, webcrypto, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import { z } from 'zod';

export const keyPairSchema = z.object({ certificate: z.string(), key: z.string() });
/** A certificate and its private key, as PEM. */
export type KeyPair = z.infer<typeof keyPairSchema>;

export interface Profile {
  commonName: string;
  group?: string | string[];
  usages: ('server' | 'client')[];
  /** DNS names and IP addresses. */
  hosts?: string[];
}

export const DAY_MS = 24 * 60 * 60 * 1000;
const AUTHORITY_LIFETIME_MS = 3650 * DAY_MS;
/** Far more than the clock skew that preflight lets through. */
const BACKDATE_MS = 60 * 60 * 1000;
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const USAGES = { server: x509.ExtendedKeyUsage.serverAuth, client: x509.ExtendedKeyUsage.clientAuth };

async function generateKeys(): Promise<CryptoKeyPair> {
  return (await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])) as CryptoKeyPair;
}

function toKeyPair(certificate: x509.X509Certificate, key: CryptoKey): KeyPair {
  return {
    certificate: `${certificate.toString('pem')}\n`,
    key: KeyObject.from(key as webcrypto.CryptoKey)
      .export({ type: 'pkcs8', format: 'pem' })
      .toString(),
  };
}

function subjectOf({ commonName, group }: Pick<Profile, 'commonName' | 'group'>): x509.Name {
  // The typed form keeps commas, quotes and a leading # as text.
  return new x509.Name([
    ...[group ?? []].flat().map((name) => ({ O: [{ utf8String: name }] })),
    { CN: [{ utf8String: commonName }] },
  ]);
}

function alternativeNames({ hosts = [] }: Profile): x509.Extension[] {
  const names = hosts.map((value) => ({ type: isIP(value) ? x509.IP : x509.DNS, value }));
  return names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names as x509.JsonGeneralNames)] : [];
}

function validity(lifetimeMs: number): { serialNumber: string; notBefore: Date; notAfter: Date } {
  return {
    serialNumber: `01${randomBytes(16).toString('hex')}`,
    notBefore: new Date(Date.now() - BACKDATE_MS),
    notAfter: new Date(Date.now() + lifetimeMs),
  };
}

export function expiryOf(certificate: string): number {
  return new x509.X509Certificate(certificate).notAfter.getTime();
}

const CURVES: Record<string, string> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };

/** A CA that the user brought may have an RSA key, or another curve. */
async function signerOf({ key }: KeyPair): Promise<{ signingKey: CryptoKey; signingAlgorithm: Algorithm }> {
  const parsed = createPrivateKey(key);
  const signingAlgorithm =
    parsed.asymmetricKeyType === 'rsa'
      ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
      : { ...ALGORITHM, namedCurve: CURVES[parsed.asymmetricKeyDetails?.namedCurve ?? ''] };
  const der = parsed.export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, signingAlgorithm, false, ['sign']);
  return { signingKey: signingKey as CryptoKey, signingAlgorithm };
}

export function canSignWith(key: KeyObject): boolean {
  return key.asymmetricKeyType === 'rsa' || (key.asymmetricKeyDetails?.namedCurve ?? '') in CURVES;
}

/** It has to repeat the CA's own identifier, which each program computes in its own way. */
function issuerIdentifier(issuer: x509.X509Certificate): x509.Extension[] {
  const identifier = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return identifier ? [new x509.AuthorityKeyIdentifierExtension(identifier)] : [];
}

export async function createAuthority(
  commonName: string,
  lifetimeMs: number = AUTHORITY_LIFETIME_MS,
): Promise<KeyPair> {
  const keys = await generateKeys();
  const { keyCertSign, cRLSign, digitalSignature } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(lifetimeMs),
    name: subjectOf({ commonName }),
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(keyCertSign | cRLSign | digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return toKeyPair(certificate, keys.privateKey);
}

export async function issueCertificate(
  authority: KeyPair,
  profile: Profile,
  lifetimeMs: number,
): Promise<KeyPair> {
  const issuer = new x509.X509Certificate(authority.certificate);
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(lifetimeMs),
    subject: subjectOf(profile),
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    ...(await signerOf(authority)),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension(profile.usages.map((usage) => USAGES[usage])),
      ...issuerIdentifier(issuer),
      ...alternativeNames(profile),
    ],
  });
  return toKeyPair(certificate, keys.privateKey);
}

/** Whether `issueCertificate` could have made the pair. Text that is no certificate or key could not. */
export function wasIssuedFor(pair: KeyPair, authority: KeyPair, profile: Profile): boolean {
  const bytesOf = (data?: ArrayBuffer): string => Buffer.from(data ?? new ArrayBuffer(0)).toString('hex');
  try {
    const native = new X509Certificate(pair.certificate);
    // These come first, since they are far quicker.
    const isGenuine =
      native.toLegacyObject().subject.CN === profile.commonName &&
      native.verify(new X509Certificate(authority.certificate).publicKey) &&
      native.checkPrivateKey(createPrivateKey(pair.key));
    if (!isGenuine) return false;
    const parsed = new x509.X509Certificate(pair.certificate);
    const names = parsed.getExtension(x509.SubjectAlternativeNameExtension);
    return (
      parsed.subject === subjectOf(profile).toString() &&
      bytesOf(names?.value) === bytesOf(alternativeNames(profile)[0]?.value)
    );
  } catch {
    return false;
  }
}

/** As it was asked for, to within the second to which a certificate's times are cut. */
export function lifetimeOf(certificate: string): number {
  const { notBefore, notAfter } = new x509.X509Certificate(certificate);
  return notAfter.getTime() - notBefore.getTime() - BACKDATE_MS;
}

/** The successor's name and key, signed by its predecessor, for clients that trust only the predecessor. */
export async function crossSign(predecessor: KeyPair, successor: KeyPair): Promise<string> {
  const issuer = new x509.X509Certificate(predecessor.certificate);
  const { subjectName, publicKey, extensions, notAfter } = new x509.X509Certificate(successor.certificate);
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(notAfter.getTime() - Date.now()),
    subject: subjectName,
    issuer: issuer.subjectName,
    publicKey,
    ...(await signerOf(predecessor)),
    extensions: [...extensions, ...issuerIdentifier(issuer)],
  });
  return `${certificate.toString('pem')}\n`;
}
