// RKE's keys, as a key set of Keelson's.
import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import { PermanentError } from '../../base/errors.ts';
import { readYamlDocument } from '../../base/nesting.ts';
import type { Inheritance } from '../../contract/takeover.ts';
import type { KeyPair } from '../../pki/certificates.ts';
import { type ClusterKeys, generateEncryptionKey, ringOf } from '../../pki/cluster-keys.ts';
import { hasCustomSecretsKey, type Rule } from '../../pki/encryption.ts';
import { encryptionShape } from '../../spec/blocks/api-server.ts';
import type { Spec } from '../../spec/schema.ts';

type EncryptionKey = ClusterKeys['encryption']['entries'][number];

const PLAIN_TEXT: EncryptionKey = { name: 'identity', provider: 'identity', secret: '' };
const RKE_FRONT_PROXY_USER = 'kube-apiserver-proxy-client';

function damaged(what: string): PermanentError {
  return new PermanentError({
    cause: `${what} in the state file is damaged.`,
    remedy: "Fetch the file again with 'rke util get-state-file'.",
  });
}

function decoded<Value>(what: string, decode: () => Value): Value {
  try {
    return decode();
  } catch {
    throw damaged(what);
  }
}

function authorityOf(name: string, { certificate, key }: Partial<KeyPair>): KeyPair {
  const parsed = decoded(name, () => new X509Certificate(certificate ?? ''));
  if (key && parsed.checkPrivateKey(decoded(`The key of ${name}`, () => createPrivateKey(key))))
    return { certificate: parsed.toString(), key };
  throw new PermanentError({
    cause: `Keelson issues certificates from ${name}, and was not given its key.`,
    remedy: 'If that CA is your own, give it in certificates.ca_certificate and certificates.ca_key.',
  });
}

/** Empty for a cluster that encrypts nothing, and for a configuration that cannot be read. */
export function encryptionRulesOf({ encryption = '' }: Inheritance): Rule[] {
  const document = readYamlDocument(encryption);
  return (document.errors.length === 0 && encryptionShape.safeParse(document.toJS()).data?.resources) || [];
}

/** In RKE's order, so that Keelson writes nothing that RKE could not read again. */
function encryptionKeys(inheritance: Inheritance, spec: Spec): EncryptionKey[] {
  if (inheritance.hasCustomEncryption)
    return [hasCustomSecretsKey(spec) ? generateEncryptionKey('key1') : PLAIN_TEXT];
  if (!inheritance.encryption) return [PLAIN_TEXT];
  const [rule] = encryptionRulesOf(inheritance);
  if (!rule) throw damaged('The encryption configuration');
  return rule.providers.flatMap((provider): EncryptionKey[] => {
    if (provider.identity) return [PLAIN_TEXT];
    // RKE writes no other kind of its own accord.
    if (!provider.aescbc?.keys) throw damaged('The encryption configuration');
    return provider.aescbc.keys.map(({ name, secret }) => ({ name, secret, provider: 'aescbc' }));
  });
}

export function inheritedKeys(inheritance: Inheritance, spec: Spec): ClusterKeys {
  const { certificate, key = spec.certificates.ca_key } = inheritance.authority;
  const authority = ringOf(authorityOf('kube-ca', { certificate, key }));
  const privateKey = inheritance.serviceAccountKey;
  const publicKey = decoded('The service-account key', () =>
    createPublicKey(privateKey).export({ type: 'spki', format: 'pem' }).toString(),
  );
  return {
    id: crypto.randomUUID(),
    authorities: {
      kubernetes: authority,
      etcd: authority,
      frontProxy: ringOf(authorityOf('kube-apiserver-requestheader-ca', inheritance.frontProxyAuthority)),
    },
    serviceAccount: ringOf({ publicKey, privateKey }),
    issuers: ringOf(inheritance.issuer),
    audiences: inheritance.audiences,
    frontProxyUser: RKE_FRONT_PROXY_USER,
    encryption: { active: 0, entries: encryptionKeys(inheritance, spec) },
  };
}
