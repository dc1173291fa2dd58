// The copy of a cluster's state that each control plane keeps. Root there can read the open part, which gives it
// nothing that it does not command already. The sealed part has the other keys, and vouches for the open one.

import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { attempt } from '../../base/attempt.ts';
import { decrypt, encrypt, type SealContext } from '../../base/cipher.ts';
import { sha256 } from '../../base/digest.ts';
import { readStored, storedForm } from '../../format/forms.ts';
import { FORMAT_VERSION, NewerFormatError } from '../../format/migrations.ts';
import { clusterKeysSchema } from '../../pki/cluster-keys.ts';
import { keysOfControlPlane } from '../../pki/lost-keys.ts';
import { clusterIdOf, derivedKey, lineageOf } from '../../pki/recovery-key.ts';
import { withoutAccess } from './access.ts';
import { type HeldState, heldStateSchema } from './state.ts';

export const COPY_PATH = '/var/lib/keelson/recovery';
export const MAX_COPY_BYTES = 64 * 2 ** 20;

const copySchema = z.object({
  format: z.number(),
  epoch: z.number(),
  savedAt: z.iso.datetime(),
  open: z.string(),
  /** Absent until the cluster has a recovery key. */
  sealed: z.string().optional(),
});
export type Copy = z.infer<typeof copySchema>;

const OPEN = storedForm('openCopy', heldStateSchema);
const SEALED = storedForm('sealedCopy', z.object({ keys: clusterKeysSchema, digest: z.string() }));

function sealing(recoveryKey: string): { key: Buffer; context: SealContext } {
  return {
    key: derivedKey(recoveryKey, 'copy'),
    context: { cluster: clusterIdOf(recoveryKey), purpose: 'keys' },
  };
}

export function writeCopy(state: HeldState, epoch: number): string {
  const { keys } = state;
  const generations = Object.entries(state.generations).map(([number, generation]) => [
    number,
    { ...generation, spec: withoutAccess(generation.spec) },
  ]);
  const readable = { ...state, keys: keysOfControlPlane(keys), generations: Object.fromEntries(generations) };
  const open = gzipSync(JSON.stringify(readable)).toString('base64');
  const copy: Copy = { format: FORMAT_VERSION, epoch, savedAt: new Date().toISOString(), open };
  if (!keys.recoveryKey) return JSON.stringify(copy);
  const { key, context } = sealing(keys.recoveryKey);
  const sealed = encrypt(key, Buffer.from(JSON.stringify({ keys, digest: sha256(open) })), context);
  return JSON.stringify({ ...copy, sealed: sealed.toString('base64') });
}

/** Undefined if it is damaged. */
export function readCopy(text: string): { copy: Copy; state: HeldState } | undefined {
  const copy = attempt(() => copySchema.parse(JSON.parse(text)));
  if (!copy) return undefined;
  if (copy.format > FORMAT_VERSION) throw new NewerFormatError(copy.format);
  return attempt(() => {
    const json = gunzipSync(Buffer.from(copy.open, 'base64'), { maxOutputLength: 4 * MAX_COPY_BYTES });
    return { copy, state: readStored(OPEN, JSON.parse(json.toString()), copy.format) };
  });
}

/** Undefined if it is not this copy's key, or the copy has been altered. */
export function unsealKeys(
  { format, open, sealed = '' }: Copy,
  recoveryKey: string,
): HeldState['keys'] | undefined {
  const unseal = (earlier: string): z.infer<typeof SEALED.shape> | undefined => {
    const { key, context } = sealing(earlier);
    return attempt(() =>
      readStored(SEALED, JSON.parse(decrypt(key, Buffer.from(sealed, 'base64'), context).toString()), format),
    );
  };
  // A rotation of the key may have broken off before it reached the hosts.
  const contents = lineageOf(recoveryKey).map(unseal).find(Boolean);
  return contents?.digest === sha256(open) ? { ...contents.keys, recoveryKey } : undefined;
}
