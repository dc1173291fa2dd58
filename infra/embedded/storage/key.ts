import { createHmac } from 'node:crypto';
import { DamageError, readRequired } from './faults.ts';

export const KEY_BYTES = 32;
export const WRONG_KEY = "is not the key of this home's table: it is damaged, or another home's";

export function digestOfKey(key: Buffer): string {
  return createHmac('sha256', key).update('keelson home').digest('hex').slice(0, 32);
}

export function readKey(path: string): Buffer {
  const key = readRequired(path);
  if (key.length === KEY_BYTES) return key;
  throw new DamageError(
    path,
    key.length ? `has ${key.length} bytes, and a key has ${KEY_BYTES}` : 'is empty',
  );
}
