import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { createMiddleware } from 'hono/factory';
import { sha256 } from '../../shared/base/digest.ts';
import { heartbeatSchema, MAX_HEARTBEAT_BYTES } from '../../shared/contract/heartbeat.ts';
import { isExported } from '../../shared/model/lifecycle.ts';
import { clusterNameSchema } from '../../shared/spec/schema.ts';
import type { AgentRecord } from '../../shared/store/agents.ts';
import { answerErrors } from '../api/errors.ts';
import { Refusal } from '../runtime/refusal.ts';
import { type Services, Store } from '../runtime/services.ts';
import { scopeRefusal } from './admission.ts';

export const HEARTBEAT_ROUTE = { method: 'POST', path: '/v1/clusters/{name}/heartbeat' };

export interface AgentEnvironment {
  Bindings: {
    services: Services;
    /** From API Gateway's own account of the request, never from a header. */
    vpcEndpointId?: string;
  };
  Variables: { store: Store; clusterId: string; credential: string; record: AgentRecord };
}

/** Says the same of a cluster that does not exist, so that names cannot be probed. */
const authenticate = createMiddleware<AgentEnvironment>(async (c, next) => {
  const store = new Store(c.env.services);
  const name = clusterNameSchema.safeParse(c.req.param('name')).data;
  const token = /^Bearer (\S{1,200})$/.exec(c.req.header('authorization') ?? '')?.[1];
  const cluster = name && token ? await store.clusters.get(name) : undefined;
  const record = cluster?.agent && !isExported(cluster) ? await store.agents.get(cluster.id) : undefined;
  const credential = sha256(token ?? '');
  if (!cluster || !record?.credentials.includes(credential)) {
    throw new Refusal(401, 'Unauthenticated', "The credential is not this cluster's, or was revoked.");
  }
  const refusal = await scopeRefusal(store.scopes, cluster.name, c.env.vpcEndpointId);
  if (refusal) throw new Refusal(403, 'Forbidden', refusal);
  c.set('store', store);
  c.set('clusterId', cluster.id);
  c.set('credential', credential);
  c.set('record', record);
  await next();
});

const limitSize = bodyLimit({
  maxSize: MAX_HEARTBEAT_BYTES,
  onError: () => {
    throw new Refusal(413, 'TooLarge', `A heartbeat may be at most ${MAX_HEARTBEAT_BYTES} bytes.`);
  },
});

/** The first heartbeat of the latest installation confirms it, and retires the credential before its own. */
function confirmed(
  record: AgentRecord | undefined,
  installation: string,
  credential: string,
): AgentRecord | undefined {
  if (record?.installation !== installation || record.confirmed === installation) return undefined;
  return record.credentials.at(-1) === credential
    ? { ...record, confirmed: installation, credentials: [credential] }
    : undefined;
}

/** The agents' API. It shares no route and no credential with the operators'. */
export function createAgentApp(): Hono<AgentEnvironment> {
  const app = new Hono<AgentEnvironment>().post(
    '/v1/clusters/:name/heartbeat',
    authenticate,
    limitSize,
    async (c) => {
      const { store, clusterId, credential, record } = c.var;
      const heartbeat = heartbeatSchema.safeParse(await c.req.json().catch(() => undefined)).data;
      if (!heartbeat) throw new Refusal(400, 'InvalidRequest', 'This is not a heartbeat.');
      if (heartbeat.runtimeId !== clusterId)
        throw new Refusal(409, 'Conflict', 'The agent has another runtime id.');
      await store.agents.putHeartbeat(clusterId, heartbeat);
      // Nearly every heartbeat has nothing to confirm, and need not read the record again.
      if (confirmed(record, heartbeat.installation, credential))
        await store.agents.change(clusterId, (latest) =>
          confirmed(latest, heartbeat.installation, credential),
        );
      return c.body(null, 204);
    },
  );
  answerErrors(app);
  return app;
}
