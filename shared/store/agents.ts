import { z } from 'zod';
import { type Heartbeat, heartbeatSchema } from '../contract/heartbeat.ts';
import { storedForm } from '../format/forms.ts';
import { ABSENT, type Key, type Table } from './table.ts';

export const agentRecordSchema = z.object({
  /** SHA-256 of each token that is accepted, oldest first. The older goes once the newer has been used. */
  credentials: z.array(z.string()),
  revokedAt: z.string().optional(),
  rotationDue: z.boolean().optional(),
  /** Made anew whenever the agent's objects change, so that an earlier agent's heartbeat proves nothing. */
  installation: z.string().optional(),
  /** The last installation that was heard from. */
  confirmed: z.string().optional(),
  /** On the Deployment that was last seen in the cluster. */
  liveRuntimeId: z.string().optional(),
  intervalSeconds: z.number(),
  externallyManaged: z.boolean(),
});
export type AgentRecord = z.infer<typeof agentRecordSchema>;

const itemSchema = z.object({ record: agentRecordSchema, revision: z.number() });

const receivedSchema = heartbeatSchema.extend({ receivedAt: z.string() });
export type ReceivedHeartbeat = z.infer<typeof receivedSchema>;

const RECORD = storedForm('agent', itemSchema);
const HEARTBEAT = storedForm('heartbeat', receivedSchema);

function keyOf(clusterId: string, sk: 'RECORD' | 'HEARTBEAT'): Key {
  return { pk: `AGENT#${clusterId}`, sk };
}

/** Apart from the cluster's lock, since heartbeats arrive and credentials are revoked at any time. */
export class Agents {
  constructor(private readonly table: Table) {}

  async get(clusterId: string): Promise<AgentRecord | undefined> {
    return (await this.table.get(keyOf(clusterId, 'RECORD'), RECORD))?.record;
  }

  /** Calls `change` again if someone else wrote first. If it returns nothing, nothing is written. */
  async change(
    clusterId: string,
    change: (record: AgentRecord | undefined) => AgentRecord | undefined,
  ): Promise<AgentRecord | undefined> {
    const key = keyOf(clusterId, 'RECORD');
    for (;;) {
      const item = await this.table.get(key, RECORD);
      const record = change(item?.record);
      if (!record) return item?.record;
      const unchanged = item
        ? { expression: '#revision = :revision', values: { ':revision': item.revision } }
        : ABSENT;
      if (await this.table.put(key, { record, revision: (item?.revision ?? 0) + 1 }, unchanged))
        return record;
    }
  }

  heartbeat(clusterId: string): Promise<ReceivedHeartbeat | undefined> {
    return this.table.get(keyOf(clusterId, 'HEARTBEAT'), HEARTBEAT);
  }

  async putHeartbeat(clusterId: string, heartbeat: Heartbeat): Promise<void> {
    await this.table.put(keyOf(clusterId, 'HEARTBEAT'), {
      ...heartbeat,
      receivedAt: new Date().toISOString(),
    });
  }

  async delete(clusterId: string): Promise<void> {
    await this.table.delete(keyOf(clusterId, 'RECORD'));
    await this.table.delete(keyOf(clusterId, 'HEARTBEAT'));
  }
}
