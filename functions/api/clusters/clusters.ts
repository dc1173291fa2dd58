import pMap from 'p-map';
import { nodeStatusSchema } from '../../../shared/contract/cluster.ts';
import { matches } from '../../../shared/contract/selector.ts';
import { currentNodes } from '../../../shared/health/standing.ts';
import { agentStatus } from '../../../shared/parts/agent/status.ts';
import { labelsOf } from '../../../shared/spec/schema.ts';
import { Refusal } from '../../runtime/refusal.ts';
import { startRepair } from '../../runtime/start-run.ts';
import type { Handlers } from '../handler.ts';
import { byName, pageOf } from '../paging.ts';
import { requireSameAsPlanned } from './draft.ts';
import { ownOrDraftId, requireCluster } from './lookup.ts';
import { summaryOf } from './status.ts';

export const clusterHandlers = {
  async listClusters({ services, store, rights, query }) {
    const { selector, ...paging } = query;
    const { items, next } = rights.coversAll('viewer')
      ? await store.clusters.list(paging)
      : pageOf(
          (await store.clusters.all()).filter((cluster) => rights.covers('viewer', cluster)),
          paging,
          byName,
        );
    const chosen = items.filter(({ labels = {} }) => selector === undefined || matches(selector, labels));
    const summaries = await pMap(
      chosen,
      async (cluster) =>
        summaryOf(cluster, await agentStatus(store, cluster), {
          site: await store.siteOf(cluster),
          isUnattended: services.isUnattended,
        }),
      { concurrency: 25 },
    );
    return { items: summaries, next };
  },

  async getCluster({ services, store, params }) {
    const cluster = await requireCluster(store, params.name);
    const nodes = nodeStatusSchema.array().parse(await store.stateOf(cluster).nodes());
    const agent = await agentStatus(store, cluster);
    return {
      ...summaryOf(cluster, agent, {
        site: await store.siteOf(cluster),
        isUnattended: services.isUnattended,
      }),
      nodes: currentNodes(nodes, cluster, agent),
      agent,
      bastionHostKey: cluster.bastion?.hostKey,
    };
  },

  async plan({ store, params: { name }, body, start, draftFrom }) {
    return start({
      operation: 'plan',
      draft: await draftFrom(body.spec),
      skipNodes: body.skipNodes,
      bundle: body.bundle,
      resolveClusterId: ownOrDraftId(store, name),
    });
  },

  async apply({ store, params: { name }, body, start, draftFrom }) {
    const { spec, expectedGeneration, confirm, plan, skipNodes, bundle } = body;
    const draft = await draftFrom(spec);
    const { clusters } = store;
    // The Lock step checks the generation again, when no one else can change it.
    const resolveClusterId = async (): Promise<string> => {
      const generation = (await clusters.get(name))?.generation ?? 0;
      if ((expectedGeneration ?? generation) !== generation) {
        const message = `The cluster is at generation ${generation}, not ${expectedGeneration}. Look at a new plan.`;
        throw new Refusal(409, 'GenerationChanged', message);
      }
      if (plan) await requireSameAsPlanned(store, name, plan, draft);
      return (await clusters.getOrCreate(name, labelsOf(draft))).id;
    };
    return start({
      operation: 'converge',
      draft,
      shownPlan: plan,
      skipNodes,
      bundle,
      expectedGeneration,
      confirm,
      resolveClusterId,
    });
  },

  async check({ store, params: { name }, start }) {
    const resolveClusterId = async (): Promise<string> => {
      const { id, generation, lifecycle } = await requireCluster(store, name);
      if (lifecycle === 'exported')
        throw new Refusal(409, 'Exported', `"${name}" was exported, and belongs to another home.`);
      if (generation === 0) throw new Refusal(409, 'NotBuilt', `"${name}" has not been built yet.`);
      return id;
    };
    return start({ operation: 'check', resolveClusterId });
  },

  async reconcile({ services, store, origin, params }) {
    const cluster = await requireCluster(store, params.name);
    return startRepair(services, cluster, { checksFirst: true, ...origin });
  },

  async destroy({ store, params: { name }, query, start }) {
    return start({
      operation: 'destroy',
      force: query.force === 'true',
      resolveClusterId: async () => (await requireCluster(store, name)).id,
    });
  },
} satisfies Partial<Handlers>;
