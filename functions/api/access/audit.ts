import { auditEntrySchema } from '../../../shared/contract/history.ts';
import type { StoredEntry } from '../../../shared/store/audit.ts';
import type { Handlers } from '../handler.ts';

export const auditHandlers = {
  async listAudit({ store, rights, params: { name }, query }) {
    const [{ items, next }, cluster] = await Promise.all([
      store.audit.list(name, query),
      store.clusters.get(name),
    ]);
    const shown = items.filter((entry) => rights.coversRecord('viewer', entry, cluster));
    return { items: auditEntrySchema.array().parse(shown), next };
  },

  async listTrail({ store, rights, query: { by, ...paging } }) {
    const [{ items, next }, clusters] = await Promise.all([
      store.audit.list(undefined, paging),
      rights.coversAll('viewer') ? [] : store.clusters.all(),
    ]);
    const byName = new Map(clusters.map((cluster) => [cluster.name, cluster]));
    const isVisible = (entry: StoredEntry): boolean =>
      entry.cluster === undefined
        ? rights.coversAll('admin')
        : rights.coversRecord('viewer', entry, byName.get(entry.cluster));
    const shown = items.filter((entry) => isVisible(entry) && (by ?? entry.by) === entry.by);
    return { items: auditEntrySchema.array().parse(shown), next };
  },
} satisfies Partial<Handlers>;
