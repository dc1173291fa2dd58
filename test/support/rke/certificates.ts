// Certificates of RKE's kind. They share no code with Keelson's, so that a fault there cannot hide here.
import 'reflect-metadata';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const RSA = {
  name: 'RSASSA-PKCS1-v1_5',
  hash: 'SHA-256',
  modulusLength: 2048,
  publicExponent: new Uint8Array([1, 0, 1]),
};
const TEN_YEARS_MS = 3650 * 24 * 60 * 60 * 1000;
const { digitalSignature, keyEncipherment, keyCertSign } = x509.KeyUsageFlags;
const { clientAuth, serverAuth } = x509.ExtendedKeyUsage;

export interface Issued {
  certificate: x509.X509Certificate;
  keys: CryptoKeyPair;
}

export interface Subject {
  commonName: string;
  group?: string;
  /** Every certificate is good for a client. */
  server?: boolean;
  hosts?: string[];
  keys?: CryptoKeyPair;
}

async function newKeys(): Promise<CryptoKeyPair> {
  return (await webcrypto.subtle.generateKey(RSA, true, ['sign', 'verify'])) as CryptoKeyPair;
}

export async function authority(commonName: string): Promise<Issued> {
  const keys = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    notBefore: new Date(),
    notAfter: new Date(Date.now() + TEN_YEARS_MS),
    signingAlgorithm: RSA,
    keys,
    extensions: [
      new x509.KeyUsagesExtension(digitalSignature | keyEncipherment | keyCertSign, true),
      new x509.BasicConstraintsExtension(true, undefined, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate, keys };
}

export async function issue(ca: Issued, subject: Subject): Promise<Issued> {
  const { commonName, group, server, hosts, keys = await newKeys() } = subject;
  const names = hosts?.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(7).toString('hex')}`,
    subject: [...(group ? [{ O: [group] }] : []), { CN: [commonName] }],
    issuer: ca.certificate.subjectName,
    notBefore: ca.certificate.notBefore,
    notAfter: new Date(Date.now() + TEN_YEARS_MS),
    signingAlgorithm: RSA,
    publicKey: keys.publicKey,
    signingKey: ca.keys.privateKey,
    extensions: [
      new x509.KeyUsagesExtension(digitalSignature | keyEncipherment, true),
      new x509.ExtendedKeyUsageExtension(server ? [clientAuth, serverAuth] : [clientAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(ca.keys.publicKey),
      ...(names ? [new x509.SubjectAlternativeNameExtension(names)] : []),
    ],
  });
  return { certificate, keys };
}

export function toPem({ certificate, keys }: Issued): { certificatePEM: string; keyPEM: string } {
  const key = KeyObject.from(keys.privateKey as webcrypto.CryptoKey);
  return {
    certificatePEM: `${certificate.toString('pem')}\n`,
    keyPEM: key.export({ type: 'pkcs1', format: 'pem' }).toString(),
  };
}
