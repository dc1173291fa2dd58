// Secrets that a spec refers to and a home on AWS reads: those of Secrets Manager and Parameter Store.
import { z } from 'zod';

export const SECRET_STORES = ['secrets_manager', 'ssm'] as const;
export type SecretStore = (typeof SECRET_STORES)[number];

export interface StoredSecret {
  store: SecretStore;
  name: string;
}

/** No colon, so it is neither an ARN, which could lead to another account, nor a version. */
export const SECRET_NAME = /^[\w/+=.@-]{1,512}$/;

export const secretPatternSchema = z
  .string()
  .regex(
    /^(secrets_manager|ssm):[\w/+=.@-]{1,512}\*?$/,
    'It must be secrets_manager:NAME or ssm:NAME. A * at the end stands for any ending.',
  );

export function spelled({ store, name }: StoredSecret): string {
  return `${store}:${name}`;
}

export function isAmong(patterns: string[], secret: StoredSecret): boolean {
  const text = spelled(secret);
  return patterns.some((pattern) =>
    pattern.endsWith('*') ? text.startsWith(pattern.slice(0, -1)) : text === pattern,
  );
}
