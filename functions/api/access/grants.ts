import { sha256 } from '../../../shared/base/digest.ts';
import { describeGrant, type Grant, type GrantRequest } from '../../../shared/contract/access.ts';
import { DEFAULT_TTL_SECONDS } from '../../../shared/contract/kubeconfig.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Handlers } from '../handler.ts';
import { pageOf } from '../paging.ts';
import { principalNamed } from './principals.ts';

const MAX_GRANTS = 2000;

function capsOf({
  role,
  maxRole,
  namespaces,
  maxTtlSeconds = DEFAULT_TTL_SECONDS,
}: GrantRequest): Grant['kubeconfig'] {
  if (role === 'viewer') return undefined;
  return {
    maxRole: maxRole ?? (role === 'user' ? 'view' : 'admin'),
    namespaces: namespaces && [...new Set(namespaces)].sort(),
    maxTtlSeconds,
  };
}

export const grantHandlers = {
  async listGrants({ store, rights, query }) {
    return pageOf(
      rights.coversAll('admin') ? await store.grants.all() : rights.grants,
      query,
      ({ id }) => id,
    );
  },

  async addGrant({ services, store, caller, body }) {
    const { role, selector } = body;
    const terms = {
      principal: principalNamed(services, body.principal),
      role,
      selector,
      kubeconfig: capsOf(body),
      secrets: body.secrets && [...new Set(body.secrets)].sort(),
      sites: body.sites && [...new Set(body.sites)].sort(),
    };
    // The same terms have the same id, so a script can be run again.
    const id = sha256(JSON.stringify(terms)).slice(0, 12);
    const all = await store.grants.all();
    const existing = all.find((grant) => grant.id === id);
    if (existing) return existing;
    if (all.length >= MAX_GRANTS)
      throw new Refusal(409, 'Conflict', `A home has at most ${MAX_GRANTS} grants. Remove one first.`);

    const grant = { id, ...terms, createdAt: new Date().toISOString(), createdBy: caller };
    await store.audit.record(undefined, { action: 'add grant', by: caller, detail: describeGrant(grant) });
    await store.grants.put(grant);
    await services.flush();
    return grant;
  },

  async removeGrant({ services, store, caller, params }) {
    const grant = (await store.grants.all()).find(({ id }) => id === params.id);
    if (!grant)
      throw new Refusal(404, 'NotFound', `There is no grant ${params.id}. 'keelson grant list' shows them.`);
    await store.audit.record(undefined, { action: 'remove grant', by: caller, detail: describeGrant(grant) });
    await store.grants.delete(grant);
    await services.flush();
    return grant;
  },
} satisfies Partial<Handlers>;
