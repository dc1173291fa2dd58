import { SECRET_NAME, SECRET_STORES, type StoredSecret } from '../contract/stored-secrets.ts';
import { filePath } from './access-values.ts';
import type { Item } from './document.ts';

export type Reference = { env: string } | { file: string } | StoredSecret;

/** Editors end a one-line password with a line break that is no part of it. */
export function withoutLastLineBreak(text: string): string {
  return text.replace(/^([^\r\n]*)(\r?\n)+$/, '$1');
}

/** Returns the value that a reference names, or throws an Error whose message is shown to the user. */
export type ReferenceResolver = (reference: Reference) => string;

export function referenceOf(item: Item): Reference | undefined {
  const entry = item.kind === 'map' && item.entries.length === 1 ? item.entries[0] : undefined;
  if (entry?.item.kind !== 'text') return undefined;
  const name = entry.item.text.trim();
  if (entry.key === 'env' && /^[A-Za-z_]\w{0,127}$/.test(name)) return { env: name };
  if (entry.key === 'file' && name !== '' && filePath.safeParse(name).success) return { file: name };
  const store = SECRET_STORES.find((each) => each === entry.key);
  return store && SECRET_NAME.test(name) ? { store, name } : undefined;
}
