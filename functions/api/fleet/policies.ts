import { policySchema } from '../../../shared/contract/staged.ts';
import { DEFAULT_SOAK_SECONDS } from '../../runtime/rollouts/staged.ts';
import type { Handlers } from '../handler.ts';
import { byName, pageOf } from '../paging.ts';
import { noSuchPolicy } from './lookup.ts';
import { reachOf, wavesFrom } from './propose.ts';

export const policyHandlers = {
  async listPolicies({ store, rights, query }) {
    const shown = (await store.rollouts.policies()).filter(({ selectors }) =>
      rights.coversSelectors('viewer', selectors),
    );
    return pageOf(policySchema.array().parse(shown), query, byName);
  },

  async putPolicy({ services, store, rights, caller, params: { policy: name }, body }) {
    const { selector, soakSeconds = DEFAULT_SOAK_SECONDS, approveAfter } = body;
    const policy = {
      name,
      selector,
      waves: wavesFrom(body.waves),
      soakSeconds,
      approveAfter,
      requestedBy: caller,
    };
    await store.audit.record(undefined, { action: 'set policy', by: caller, detail: name });
    await store.rollouts.putPolicy({ ...policy, selectors: reachOf(rights, selector) });
    await services.flush();
    return policy;
  },

  async removePolicy({ services, store, caller, params: { policy: name } }) {
    const policy = await store.rollouts.policy(name);
    if (!policy) throw noSuchPolicy(name);
    await store.audit.record(undefined, { action: 'remove policy', by: caller, detail: name });
    await store.rollouts.deletePolicy(name);
    await services.flush();
    return policySchema.parse(policy);
  },
} satisfies Partial<Handlers>;
