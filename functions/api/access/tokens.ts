import { randomBytes, timingSafeEqual } from 'node:crypto';
import { sha256 } from '../../../shared/base/digest.ts';
import {
  isInForce,
  joinToken,
  splitToken,
  type Token,
  tokenSchema,
} from '../../../shared/contract/access.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Services, Sharing, Store } from '../../runtime/services.ts';
import type { Handlers } from '../handler.ts';
import { pageOf } from '../paging.ts';
import { principalNamed } from './principals.ts';

const MAX_TOKENS = 1000;

function requireSharing({ sharing }: Services): Sharing {
  if (sharing) return sharing;
  throw new Refusal(409, 'Conflict', 'A home on AWS has no tokens. Its callers are IAM identities.');
}

/** The record of this very token, whether or not it is still in force. */
export async function findToken(store: Store, token: string): Promise<Token | undefined> {
  const id = splitToken(token)?.id;
  const record = id && (await store.tokens.get(id));
  return record && timingSafeEqual(Buffer.from(record.digest), Buffer.from(sha256(token)))
    ? record
    : undefined;
}

export const tokenHandlers = {
  async listTokens({ services, store, query }) {
    requireSharing(services);
    return pageOf(tokenSchema.array().parse(await store.tokens.all()), query, ({ id }) => id);
  },

  async createToken({ services, store, caller, body }) {
    const homeKey = await requireSharing(services).homeKey();
    const name = principalNamed(services, body.name);
    if ((await store.tokens.all()).filter(isInForce).length >= MAX_TOKENS)
      throw new Refusal(
        409,
        'Conflict',
        `A home has at most ${MAX_TOKENS} tokens in force. Revoke one first.`,
      );

    const id = randomBytes(6).toString('hex');
    const token = joinToken(id, randomBytes(32).toString('base64url'), homeKey);
    const expiresAt = new Date(Date.now() + body.ttlSeconds * 1000).toISOString();
    const record = { id, name, createdAt: new Date().toISOString(), createdBy: caller, expiresAt };
    const detail = `${id} for ${name}, expires ${expiresAt}`;
    await store.audit.record(undefined, { action: 'create token', by: caller, detail });
    await store.tokens.put({ ...record, digest: sha256(token) });
    await services.flush();
    return { ...record, token };
  },

  async revokeToken({ services, store, caller, params: { id } }) {
    requireSharing(services);
    const record = await store.tokens.get(id);
    if (!record)
      throw new Refusal(404, 'NotFound', `There is no token ${id}. 'keelson token list' shows them.`);
    if (record.revokedAt) return tokenSchema.parse(record);

    const revoked = { ...record, revokedAt: new Date().toISOString() };
    await store.audit.record(undefined, {
      action: 'revoke token',
      by: caller,
      detail: `${id} of ${record.name}`,
    });
    await store.tokens.put(revoked);
    await services.flush();
    return tokenSchema.parse(revoked);
  },
} satisfies Partial<Handlers>;
