// The one secret that opens a cluster's backups. Hosts get keys that are derived from it, and never the key itself.

import { createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { attempt } from '../base/attempt.ts';
import { decrypt, encrypt, NONCE_BYTES, type SealContext } from '../base/cipher.ts';
import { PermanentError } from '../base/errors.ts';
import { readStored, storedForm } from '../format/forms.ts';
import {
  FORMAT_VERSION,
  NewerFormatError,
  unwrapBackupContents,
  wrapBackupContents,
} from '../format/migrations.ts';
import { releaseSchema } from '../spec/versions.ts';
import { clusterKeysSchema } from './cluster-keys.ts';

/** What a snapshot needs beside it to become a cluster again. It holds no SSH key and nothing else of the spec. */
const contentsSchema = z.object({
  cluster: z.string(),
  keys: clusterKeysSchema,
  release: releaseSchema,
  /** The settings that are written into the cluster's data. */
  settings: z.record(z.string(), z.string().optional()),
});
export type BackupContents = z.infer<typeof contentsSchema>;
const CONTENTS = storedForm('backupContents', contentsSchema);

function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** It names the cluster's id, which a new home needs before it can reach any backup. */
export function generateRecoveryKey(clusterId: string): string {
  return `keelson1.${clusterId}.${newSecret()}`;
}

/** A new secret in front of the earlier ones. So the newest key alone opens every backup, and no older key a newer one. */
export function successorOf(recoveryKey: string): string {
  return recoveryKey.split('.').toSpliced(2, 0, newSecret()).join('.');
}

/** The key, and then each that it replaced. */
export function lineageOf(recoveryKey: string): string[] {
  const [scheme, id, ...secrets] = recoveryKey.split('.');
  return secrets.map((_, index) => [scheme, id, ...secrets.slice(index)].join('.'));
}

export function clusterIdOf(recoveryKey: string): string {
  return recoveryKey.split('.')[1] ?? '';
}

export function derivedKey(recoveryKey: string, use: 'data' | 'mac' | 'keys' | 'nonce' | 'copy'): Buffer {
  return Buffer.from(hkdfSync('sha256', recoveryKey, '', `keelson backup ${use}`, 32));
}

function contextOf(recoveryKey: string): SealContext {
  return { cluster: clusterIdOf(recoveryKey), purpose: 'keys' };
}

/** The nonce follows from the contents, so that the same keys always render as the same file. */
export function sealContents(
  recoveryKey: string,
  contents: BackupContents,
  format: number = FORMAT_VERSION,
): string {
  const plaintext = Buffer.from(JSON.stringify(wrapBackupContents(CONTENTS.shape.parse(contents), format)));
  const nonce = createHmac('sha256', derivedKey(recoveryKey, 'nonce'))
    .update(plaintext)
    .digest()
    .subarray(0, NONCE_BYTES);
  return encrypt(derivedKey(recoveryKey, 'keys'), plaintext, contextOf(recoveryKey), nonce).toString(
    'base64',
  );
}

function unseal(recoveryKey: string, sealed: string): Buffer {
  return decrypt(derivedKey(recoveryKey, 'keys'), Buffer.from(sealed, 'base64'), contextOf(recoveryKey));
}

/** The one of its lineage that a backup was saved under. */
export function keyThatOpens(recoveryKey: string, sealed: string): string | undefined {
  return lineageOf(recoveryKey).find((key) => attempt(() => unseal(key, sealed)) !== undefined);
}

export function openContents(recoveryKey: string, sealed: string): BackupContents {
  try {
    const plaintext = unseal(keyThatOpens(recoveryKey, sealed) ?? recoveryKey, sealed);
    const { contents, format } = unwrapBackupContents(JSON.parse(plaintext.toString()));
    return readStored(CONTENTS, contents, format);
  } catch (error) {
    if (error instanceof NewerFormatError) throw error;
    // A parser's message could quote a key.
    throw new PermanentError({
      cause: 'The recovery key does not open this backup, or the backup is damaged.',
      remedy:
        "Check that the key is this cluster's, and the newest if it was rotated, or choose another snapshot.",
    });
  }
}
