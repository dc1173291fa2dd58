import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';

/** Bound into every ciphertext, so that one cannot stand in for another, and so that roles can be limited. */
export type SealContext = {
  cluster: string;
  purpose: 'spec' | 'keys' | 'facts' | 'plan';
};

export const NONCE_BYTES = 12;

const TAG_BYTES = 16;

export function labelOf({ cluster, purpose }: SealContext): string {
  return `${cluster}/${purpose}`;
}

/** AES-256-GCM, as nonce, ciphertext and tag. */
export function encrypt(
  key: Uint8Array,
  plaintext: Uint8Array,
  context: SealContext,
  nonce: Buffer = randomBytes(NONCE_BYTES),
): Buffer {
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(labelOf(context)));
  return Buffer.concat([nonce, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

export function decrypt(key: Uint8Array, sealed: Uint8Array, context: SealContext): Buffer {
  const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, NONCE_BYTES))
    .setAAD(Buffer.from(labelOf(context)))
    .setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}
