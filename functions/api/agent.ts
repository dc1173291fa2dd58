import { randomUUID } from 'node:crypto';
import type { OpenAPIHono } from '@hono/zod-openapi';
import { sha256 } from '../../shared/base/digest.ts';
import { yamlDocuments } from '../../shared/base/yaml.ts';
import type { AgentStatus } from '../../shared/contract/agent.ts';
import { executionSchema } from '../../shared/contract/execution.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { isExported, whyNotRepairable } from '../../shared/model/lifecycle.ts';
import { installedObjects, newToken } from '../../shared/parts/agent/installation.ts';
import { agentStatus } from '../../shared/parts/agent/status.ts';
import { Refusal } from '../runtime/refusal.ts';
import type { Store } from '../runtime/services.ts';
import { startRepair, startRun } from '../runtime/start-run.ts';
import { type ApiEnvironment, requireCluster } from './environment.ts';
import { routes } from './routes.ts';

async function requireAgent(store: Store, name: string): Promise<{ cluster: Cluster; agent: AgentStatus }> {
  const cluster = await requireCluster(store, name);
  const agent = await agentStatus(store, cluster);
  if (!agent) throw new Refusal(404, 'NotFound', `The cluster "${name}" has no agent.`);
  return { cluster, agent };
}

export function addAgentRoutes(app: OpenAPIHono<ApiEnvironment>): void {
  app.openapi(routes.getAgent, async (c) =>
    c.json((await requireAgent(c.var.store, c.req.valid('param').name)).agent, 200),
  );

  app.openapi(routes.revokeAgent, async (c) => {
    const { store, caller } = c.var;
    const { cluster } = await requireAgent(store, c.req.valid('param').name);
    await store.runs.audit(cluster.name, { action: 'revoke agent', by: caller });
    const revokedAt = new Date().toISOString();
    await store.agents.change(cluster.id, (record) => record && { ...record, credentials: [], revokedAt });
    await c.env.services.flush();
    return c.json((await requireAgent(store, cluster.name)).agent, 200);
  });

  app.openapi(routes.rotateAgent, async (c) => {
    const { store, caller } = c.var;
    const { cluster, agent } = await requireAgent(store, c.req.valid('param').name);
    if (agent.externallyManaged) {
      throw new Refusal(
        409,
        'ExternallyManaged',
        `Apply 'keelson render agent --cluster ${cluster.name}' again instead.`,
      );
    }
    // A cluster that cannot be repaired is refused below, with nothing changed.
    if (!whyNotRepairable(cluster)) {
      await store.runs.audit(cluster.name, { action: 'rotate agent', by: caller });
      await store.agents.change(
        cluster.id,
        (record) => record && { ...record, revokedAt: undefined, rotationDue: true },
      );
    }
    const run = await startRepair(c.env.services, cluster, {
      requestedBy: caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
    });
    return c.json(executionSchema.parse(run), 202);
  });

  app.openapi(routes.issueAgentManifest, async (c) => {
    const { store, caller } = c.var;
    const { cluster } = await requireAgent(store, c.req.valid('param').name);
    const { spec, agent: stored } = (await store.stateOf(cluster).generation()) ?? {};
    const address =
      spec?.agent?.externally_managed && !isExported(cluster) && (await store.gateway.addressFor(spec.agent));
    if (!address || !stored)
      throw new Refusal(
        409,
        'NotExternallyManaged',
        `"${cluster.name}" is not externally managed from this home.`,
      );

    const installation = { cluster, address, id: randomUUID(), token: newToken() };
    await store.runs.audit(cluster.name, { action: 'issue agent credential', by: caller });
    // The oldest is the one in use. One that was issued and never used is replaced.
    await store.agents.change(
      cluster.id,
      (record) =>
        record && {
          ...record,
          revokedAt: undefined,
          installation: installation.id,
          credentials: [...record.credentials.slice(0, record.confirmed ? 1 : 0), sha256(installation.token)],
        },
    );
    await c.env.services.flush();
    const objects = installedObjects(stored.objects, installation);
    return c.json({ objects, yaml: yamlDocuments(objects) }, 200);
  });

  app.openapi(routes.unlink, async (c) => {
    const { name } = c.req.valid('param');
    const run = await startRun(c.env.services, {
      cluster: name,
      operation: 'destroy',
      unlink: true,
      force: c.req.valid('query').force === 'true',
      requestedBy: c.var.caller,
      idempotencyKey: c.req.valid('header')['idempotency-key'],
      resolveClusterId: async () => {
        const { id, linked, generation } = await requireCluster(c.var.store, name);
        if (linked || generation === 0) return id;
        throw new Refusal(
          409,
          'NotLinked',
          `Keelson built "${name}". To remove its agent, take \`agent\` out of its spec.`,
        );
      },
    });
    return c.json(executionSchema.parse(run), 202);
  });
}
