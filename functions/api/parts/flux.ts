import {
  configurationReport,
  configurationReports,
  extensionReport,
  extensionReports,
} from '../../../shared/parts/flux/reports.ts';
import type { ClusterState } from '../../../shared/store/cluster-state.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Store } from '../../runtime/services.ts';
import { requireCluster } from '../clusters/lookup.ts';
import type { Handlers } from '../handler.ts';
import { byName, pageOf } from '../paging.ts';

async function stateOf(store: Store, name: string): Promise<ClusterState> {
  return store.stateOf(await requireCluster(store, name));
}

function found<Report>(report: Report | undefined, cluster: string, what: string): Report {
  if (report) return report;
  throw new Refusal(
    404,
    'NotFound',
    `"${cluster}" has no ${what}, or has not applied it yet. 'keelson status ${cluster}' shows what it has.`,
  );
}

export const fluxHandlers = {
  async listConfigurations({ store, params, query }) {
    const state = await stateOf(store, params.name);
    return pageOf(await configurationReports(state), query, byName);
  },

  async getConfiguration({ store, params: { name, configuration } }) {
    const report = await configurationReport(await stateOf(store, name), configuration);
    return found(report, name, `Flux configuration named "${configuration}"`);
  },

  async listExtensions({ store, params, query }) {
    const state = await stateOf(store, params.name);
    return pageOf(await extensionReports(state), query, byName);
  },

  async getExtension({ store, params: { name, extension } }) {
    const report = await extensionReport(await stateOf(store, name), extension);
    return found(report, name, `extension named "${extension}"`);
  },
} satisfies Partial<Handlers>;
