import ssh2, { type ParsedKey } from 'ssh2';
import { sha256 } from '../base/digest.ts';
import { MAX_NODES } from './limits.ts';

const MAX_KEPT = 2 * MAX_NODES;
const decoded = new Map<string, ParsedKey | Error>();

/** Decrypting is slow by design, and stops the whole process, so it is done once for all hosts and steps. */
export function decodeKey(privateKey: string, passphrase?: string): ParsedKey | Error {
  const id = sha256(JSON.stringify([privateKey, passphrase]));
  const key: ParsedKey | Error =
    decoded.get(id) ?? [ssh2.utils.parseKey(privateKey, passphrase)].flat()[0] ?? new Error('No key.');
  decoded.delete(id);
  decoded.set(id, key);
  const [oldest = ''] = decoded.keys();
  if (decoded.size > MAX_KEPT) decoded.delete(oldest);
  return key;
}
