// One line of JSON, then a gzipped tar under AES-256-GCM, then the tag. The tag covers the line too.
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { pipeline as connect, type Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { constants, createGunzip, createGzip } from 'node:zlib';
import { z } from 'zod';
import { keyFrom } from './export-file.ts';

const TAG_BYTES = 16;
const MAX_HEADER_BYTES = 512;

const headerSchema = z.object({
  keelsonHomeBackup: z.literal(1),
  takenAt: z.iso.datetime(),
  salt: z.base64().length(24),
  nonce: z.base64().length(16),
});

export async function writeBackup(
  file: FileHandle,
  passphrase: string,
  openTar: () => Readable,
): Promise<void> {
  const [salt, nonce] = [randomBytes(16), randomBytes(12)];
  const header: z.infer<typeof headerSchema> = {
    keelsonHomeBackup: 1,
    takenAt: new Date().toISOString(),
    salt: salt.toString('base64'),
    nonce: nonce.toString('base64'),
  };
  const line = Buffer.from(`${JSON.stringify(header)}\n`);
  const cipher = createCipheriv('aes-256-gcm', keyFrom(passphrase, salt), nonce).setAAD(line);
  await file.appendFile(line);
  // Most of a large home is ciphertext, on which a higher level only takes longer.
  await pipeline(openTar(), createGzip({ level: constants.Z_BEST_SPEED }), cipher, async (chunks) => {
    for await (const chunk of chunks) await file.appendFile(chunk);
  });
  await file.appendFile(cipher.getAuthTag());
  await file.sync();
}

async function readEnds(path: string): Promise<{ start: Buffer; tag: Buffer; size: number }> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const [start, tag] = [Buffer.alloc(MAX_HEADER_BYTES), Buffer.alloc(TAG_BYTES)];
    await file.read(start, 0, start.length, 0);
    await file.read(tag, 0, tag.length, Math.max(size - TAG_BYTES, 0));
    return { start, tag, size };
  } finally {
    await file.close();
  }
}

/** Reads the whole file once, so that nothing is unpacked of one that is not authentic. */
export async function openBackup(
  path: string,
  passphrase: string,
): Promise<{ takenAt: string; openTar(): Readable }> {
  const { start, tag, size } = await readEnds(path);
  const line = start.subarray(0, start.indexOf('\n') + 1);
  let header: z.infer<typeof headerSchema>;
  try {
    header = headerSchema.parse(JSON.parse(line.toString()));
  } catch {
    throw new Error(
      `${path} was not written by 'keelson home backup', or is damaged, or a newer Keelson wrote it.`,
    );
  }
  const key = keyFrom(passphrase, Buffer.from(header.salt, 'base64'));
  const decrypted = (): Readable =>
    connect(
      createReadStream(path, { start: line.length, end: size - TAG_BYTES - 1 }),
      createDecipheriv('aes-256-gcm', key, Buffer.from(header.nonce, 'base64')).setAAD(line).setAuthTag(tag),
      // The failure reaches whoever reads the last stream.
      () => {},
    );
  try {
    await pipeline(decrypted(), new Writable({ write: (_chunk, _encoding, done) => done() }));
  } catch {
    throw new Error(`The passphrase is wrong, or ${path} is damaged.`);
  }
  return { takenAt: header.takenAt, openTar: () => connect(decrypted(), createGunzip(), () => {}) };
}
