import { randomUUID } from 'node:crypto';
import { sha256 } from '../../../shared/base/digest.ts';
import { yamlDocuments } from '../../../shared/base/yaml.ts';
import type { AgentStatus } from '../../../shared/contract/agent.ts';
import type { Cluster } from '../../../shared/model/cluster.ts';
import { isExported, whyNotRepairable } from '../../../shared/model/lifecycle.ts';
import { installedObjects, newToken } from '../../../shared/parts/agent/installation.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { startRepair } from '../../runtime/start-run.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';

async function requireAgent(store: Store, name: string): Promise<{ cluster: Cluster; agent: AgentStatus }> {
  const cluster = await requireCluster(store, name);
  const agent = await agentStatus(store, cluster);
  if (!agent) throw new Refusal(404, 'NotFound', `The cluster "${name}" has no agent.`);
  return { cluster, agent };
}

export const agentHandlers = {
  async getAgent({ store, params }) {
    return (await requireAgent(store, params.name)).agent;
  },

  async revokeAgent({ services, store, caller, params }) {
    const { cluster } = await requireAgent(store, params.name);
    await store.audit.record(cluster, { action: 'revoke agent', by: caller });
    const revokedAt = new Date().toISOString();
    await store.agents.change(cluster.id, (record) => record && { ...record, credentials: [], revokedAt });
    await services.flush();
    return (await requireAgent(store, cluster.name)).agent;
  },

  async rotateAgent({ services, store, caller, origin, params }) {
    const { cluster, agent } = await requireAgent(store, params.name);
    if (agent.externallyManaged) {
      throw new Refusal(
        409,
        'ExternallyManaged',
        `Apply 'keelson render agent --cluster ${cluster.name}' again instead.`,
      );
    }
    // A cluster that cannot be repaired is refused below, with nothing changed.
    if (!whyNotRepairable(cluster)) {
      await store.audit.record(cluster, { action: 'rotate agent', by: caller });
      await store.agents.change(
        cluster.id,
        (record) => record && { ...record, revokedAt: undefined, rotationDue: true },
      );
    }
    return startRepair(services, cluster, origin);
  },

  async issueAgentManifest({ services, store, caller, params }) {
    const { cluster } = await requireAgent(store, params.name);
    const { spec, agent: stored } = (await store.stateOf(cluster).generation()) ?? {};
    const address =
      spec?.agent?.externally_managed &&
      !isExported(cluster) &&
      (await store.gateway.addressFor(spec.agent, cluster.id));
    if (!address || !stored)
      throw new Refusal(
        409,
        'NotExternallyManaged',
        `"${cluster.name}" is not externally managed from this home.`,
      );

    const installation = { cluster, address, id: randomUUID(), token: newToken() };
    await store.audit.record(cluster, { action: 'issue agent credential', by: caller });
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
    await services.flush();
    const objects = installedObjects(stored.objects, installation);
    return { objects, yaml: yamlDocuments(objects) };
  },

  async unlink({ store, params: { name }, query, start }) {
    return start({
      operation: 'destroy',
      unlink: true,
      force: query.force === 'true',
      resolveClusterId: async () => {
        const { id, linked, generation } = await requireCluster(store, name);
        if (linked || generation === 0) return id;
        throw new Refusal(
          409,
          'NotLinked',
          `Keelson built "${name}". To remove its agent, take \`agent\` out of its spec.`,
        );
      },
    });
  },
} satisfies Partial<Handlers>;
