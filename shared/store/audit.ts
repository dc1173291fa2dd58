import { entryFor } from '../contract/execution.ts';
import { type AuditEntry, auditEntrySchema } from '../contract/history.ts';
import type { Page } from '../contract/requests.ts';
import { storedForm } from '../format/forms.ts';
import type { Cluster } from '../model/cluster.ts';
import { type Provenance, provenanceSchema } from '../model/provenance.ts';
import type { Run } from '../model/run.ts';
import { expiryAfter, newEventId } from './runs.ts';
import type { Table } from './table.ts';

const ENTRY = storedForm('auditEntry', auditEntrySchema.extend(provenanceSchema.shape));
export type StoredEntry = AuditEntry & Provenance;

/** Has every entry. No cluster's name has a slash. */
const WHOLE_HOME = 'AUDIT#/home';
/** Strangers can cause them, so they alone are not kept for good. */
const REFUSAL_DAYS = 90;
export const REFUSED = 'refused';

type Deed = Pick<AuditEntry, 'action' | 'by' | 'detail'>;

function provenanceOf(subject: Cluster | Run): Provenance & { cluster: string } {
  if (!('operation' in subject))
    return { cluster: subject.name, clusterId: subject.id, labels: subject.labels ?? {} };
  const { cluster, clusterId, labels, selectors } = subject;
  return { cluster, clusterId, labels, selectors };
}

/** Who did what. Entries are only ever added. */
export class Audit {
  constructor(private readonly table: Table) {}

  /** Records an action that starts no execution. Without a subject it is one on the home itself. */
  async record(subject: Cluster | Run | undefined, deed: Deed): Promise<void> {
    const at = new Date().toISOString();
    const about = subject && provenanceOf(subject);
    const entry = {
      ...deed,
      ...about,
      at,
      expires: deed.action === REFUSED ? expiryAfter(REFUSAL_DAYS) : undefined,
    };
    const sk = newEventId(at);
    const partitions = about ? [WHOLE_HOME, `AUDIT#${about.cluster}`] : [WHOLE_HOME];
    await Promise.all(partitions.map((pk) => this.table.put({ pk, sk }, entry)));
  }

  /** A cluster lists its executions itself, so this goes only into the home's trail. A repeat replaces it. */
  async recordStart(run: Run): Promise<void> {
    const key = { pk: WHOLE_HOME, sk: `${run.startedAt}-${run.id}` };
    await this.table.put(key, { ...entryFor(run), ...provenanceOf(run) });
  }

  /** Newest first: a cluster's, or else the whole home's. */
  list(cluster: string | undefined, paging: { after?: string; limit?: number }): Promise<Page<StoredEntry>> {
    const pk = cluster === undefined ? WHOLE_HOME : `AUDIT#${cluster}`;
    return this.table.page({ pk, newestFirst: true, ...paging }, ENTRY);
  }
}
