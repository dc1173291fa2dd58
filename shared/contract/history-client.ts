import type { Execution } from './execution.ts';
import {
  type AuditEntry,
  auditEntrySchema,
  definitionSchema,
  type HistoryEvent,
  type HostDiagnosis,
  historyEventSchema,
  hostDiagnosisSchema,
  type StoredSpec,
  storedSpecSchema,
} from './history.ts';
import { pathOf, type Requester } from './requester.ts';
import { pageSchema } from './requests.ts';

/** What happened to a cluster, and why. */
export class HistoryClient {
  constructor(private readonly requester: Requester) {}

  async definition(cluster: string, id: string): Promise<Record<string, unknown>> {
    const path = pathOf(cluster, 'executions', id, 'definition');
    return (await this.requester.send(definitionSchema, 'GET', path)).definition;
  }

  /** The events after the one with the id `since`, oldest first. */
  async events(cluster: string, id: string, since = 0): Promise<HistoryEvent[]> {
    const path = pathOf(cluster, 'executions', id, 'history');
    const newestFirst: HistoryEvent[] = [];
    for (let query = ''; ; ) {
      const { items, next } = await this.requester.send(pageSchema(historyEventSchema), 'GET', path + query);
      newestFirst.push(...items.filter((event) => event.id > since));
      if (!next || items.some((event) => event.id <= since + 1)) return newestFirst.reverse();
      query = `?${new URLSearchParams({ after: next })}`;
    }
  }

  /** Newest first. */
  audit(cluster: string, limit = 100): Promise<AuditEntry[]> {
    return this.requester.readAll(auditEntrySchema, pathOf(cluster, 'audit'), { limit });
  }

  /** One generation of the spec. It needs the permission `credentials`, since manifests and flags may be private. */
  spec(cluster: string, generation: number): Promise<StoredSpec> {
    return this.requester.send(
      storedSpecSchema,
      'POST',
      pathOf(cluster, 'generations', String(generation), 'spec'),
    );
  }

  /** Collects the units' status and journals. `diagnosis` has them once the execution has ended. */
  diagnose(cluster: string, nodes?: string[], { full }: { full?: boolean } = {}): Promise<Execution> {
    return this.requester.start('POST', pathOf(cluster, 'diagnose'), { nodes, full });
  }

  diagnosis(cluster: string, id: string): Promise<HostDiagnosis[]> {
    return this.requester.readAll(hostDiagnosisSchema, pathOf(cluster, 'executions', id, 'diagnosis'));
  }
}
