import { z } from 'zod';
import { storedForm } from '../format/forms.ts';
import type { Condition, Key, Table } from './table.ts';

/** Its times are in milliseconds since 1970. */
const connectorSchema = z.object({
  site: z.string(),
  id: z.string(),
  /** Of its credential, or of its join token until that has been used. */
  digest: z.string(),
  issuedAt: z.number(),
  joinBy: z.number().optional(),
  isRotationDue: z.boolean().optional(),
  revokedAt: z.number().optional(),
  machine: z.string().optional(),
  /** Its newest connection to the relay, which may have ended unheard. */
  line: z.string().optional(),
  seenAt: z.number().optional(),
});
export type Connector = z.infer<typeof connectorSchema>;
export type ConnectorName = Pick<Connector, 'site' | 'id'>;

const CONNECTOR = storedForm('connector', connectorSchema);
const PARTITION = 'CONNECTORS';
/** So that the list, and a refusal, can still say what became of it. */
const KEPT_SECONDS = 30 * 24 * 60 * 60;

function keyOf({ site, id }: ConnectorName): Key {
  return { pk: PARTITION, sk: `${site}/${id}` };
}

function inForce(attribute: keyof Connector, value: unknown): Condition {
  return {
    expression: `#${attribute} = :value AND attribute_not_exists(#revokedAt)`,
    values: { ':value': value },
  };
}

function expiryAfter(ms: number): number {
  return Math.ceil(ms / 1000) + KEPT_SECONDS;
}

/** A site has no record of its own. It is there for as long as one of these names it. */
export class Connectors {
  constructor(private readonly table: Table) {}

  all(site?: string): Promise<Connector[]> {
    return this.table.all({ pk: PARTITION, prefix: site && `${site}/` }, CONNECTOR);
  }

  get(name: ConnectorName): Promise<Connector | undefined> {
    return this.table.get(keyOf(name), CONNECTOR);
  }

  async invite(connector: Connector & { joinBy: number }): Promise<void> {
    await this.table.put(keyOf(connector), { ...connector, expires: expiryAfter(connector.joinBy) });
  }

  /** False if the credential that it had has been replaced or revoked meanwhile. */
  replaceCredential(connector: Connector, digest: string): Promise<boolean> {
    const changes = {
      digest,
      issuedAt: Date.now(),
      joinBy: undefined,
      isRotationDue: undefined,
      expires: undefined,
    };
    return this.table.update(keyOf(connector), changes, inForce('digest', connector.digest));
  }

  /** False if it has been revoked. */
  update(name: ConnectorName, changes: Partial<Connector>): Promise<boolean> {
    return this.table.update(keyOf(name), changes, inForce('id', name.id));
  }

  /** The word of a line that has been succeeded counts for nothing. */
  async noteLine(name: ConnectorName, line: string, isUp: boolean): Promise<void> {
    await this.table.update(
      keyOf(name),
      { line: isUp ? line : undefined, seenAt: Date.now() },
      inForce('line', line),
    );
  }

  async revoke(name: ConnectorName): Promise<void> {
    const changes = { revokedAt: Date.now(), line: undefined, expires: expiryAfter(Date.now()) };
    await this.table.update(keyOf(name), changes, inForce('id', name.id));
  }
}
