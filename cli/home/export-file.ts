import { randomBytes, scryptSync } from 'node:crypto';
import { z } from 'zod';
import { decrypt, encrypt } from '../../shared/base/cipher.ts';

/** OWASP's advice for scrypt. Format 1 fixes these. */
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 1024 * 1024 };

const fileSchema = z.object({
  keelsonExport: z.literal(1),
  cluster: z.string(),
  salt: z.base64(),
  data: z.base64(),
});

export function keyFrom(passphrase: string, salt: Buffer): Buffer {
  return scryptSync(passphrase.normalize('NFC'), salt, 32, SCRYPT);
}

export function sealExport(cluster: string, archive: string, passphrase: string): string {
  const salt = randomBytes(16);
  const data = encrypt(keyFrom(passphrase, salt), Buffer.from(archive, 'base64'), {
    cluster,
    purpose: 'keys',
  });
  return `${JSON.stringify({ keelsonExport: 1, cluster, salt: salt.toString('base64'), data: data.toString('base64') })}\n`;
}

export function openExport(text: string, passphrase: string): { cluster: string; archive: string } {
  let file: z.infer<typeof fileSchema>;
  try {
    file = fileSchema.parse(JSON.parse(text));
  } catch {
    throw new Error("This file was not written by 'keelson export', or a newer Keelson wrote it.");
  }
  const { cluster } = file;
  try {
    const key = keyFrom(passphrase, Buffer.from(file.salt, 'base64'));
    const archive = decrypt(key, Buffer.from(file.data, 'base64'), { cluster, purpose: 'keys' });
    return { cluster, archive: archive.toString('base64') };
  } catch {
    throw new Error('The passphrase is wrong, or the file is damaged.');
  }
}
