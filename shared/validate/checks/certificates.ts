import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { attempt } from '../../base/attempt.ts';
import { canSignWith } from '../../pki/certificates.ts';
import { MASK } from '../../spec/access-values.ts';
import { error, type Finding, type WasRejected } from '../../spec/problem.ts';
import type { Spec } from '../../spec/schema.ts';

function authorityComplaint(certificate: X509Certificate | undefined, key: KeyObject): string | undefined {
  if (!certificate) return 'The certificate cannot be decoded.';
  if (!certificate.ca) return 'This is not the certificate of a CA.';
  return certificate.checkPrivateKey(key) ? undefined : 'This certificate is not that of ca_key.';
}

/** For a spec whose references are resolved. */
export function* checkSuppliedKeys({ certificates }: Spec, wasRejected: WasRejected): Generator<Finding> {
  const { ca_certificate: certificate, ca_key } = certificates;
  for (const field of ['ca_key', 'service_account_key'] as const) {
    const text = certificates[field];
    if (!text || text === MASK) continue;
    const key = attempt(() => createPrivateKey(text));
    if (!key || !canSignWith(key)) {
      yield error(
        `certificates.${field}`,
        'Must be a whole RSA key, or an ECDSA key on P-256, P-384 or P-521.',
      );
    } else if (field === 'ca_key' && certificate && certificate !== MASK) {
      const complaint = authorityComplaint(
        attempt(() => new X509Certificate(certificate)),
        key,
      );
      if (complaint) yield error('certificates.ca_certificate', complaint);
    }
  }
  const missing = `certificates.${certificate ? 'ca_key' : 'ca_certificate'}`;
  if (!certificate !== !ca_key && !wasRejected(missing))
    yield error(missing, 'A CA needs both ca_certificate and ca_key.');
}
