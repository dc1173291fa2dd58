import { z } from 'zod';
import type { SealContext } from '../base/cipher.ts';
import { sha256 } from '../base/digest.ts';
import { rolloutSubject } from '../contract/fleet.ts';
import { storedForm } from '../format/forms.ts';
import { type Revision, revisionSchema } from '../model/fleet.ts';
import { ABSENT, type Condition, type Key, type Table } from './table.ts';
import { type Sealed, sealedSchema, type Vault } from './vault.ts';

const definitionSchema = z.object({
  /** A count, and a suffix that tells it from the same count in another home, or before a removal. */
  revision: z.string(),
  selector: z.string(),
  /** The configuration's digest, which would give a weak password away. The API can open it, and not the configuration. */
  fingerprint: sealedSchema,
});
export type Definition = z.infer<typeof definitionSchema>;

/** The one item that says where a fleet configuration stands. */
const headSchema = z.object({
  name: z.string(),
  /** Raised by each write. */
  version: z.number(),
  revisionCount: z.number(),
  /** What was applied last. Both are absent once it is being removed. */
  latest: definitionSchema.optional(),
  /** What last passed all its waves. */
  released: definitionSchema.optional(),
  waves: z.array(z.string()),
  timeout: z.string(),
  /** The latest, which alone may act. `claimedAt` is in milliseconds since 1970. */
  rollout: z.object({ id: z.string(), claimedAt: z.number() }),
});
export type FleetHead = z.infer<typeof headSchema>;

const revisionItemSchema = z.object({ revision: z.string(), sealed: sealedSchema });

const HEAD = storedForm('fleetHead', headSchema);
const REVISION_ITEM = storedForm('fleetRevisionItem', revisionItemSchema);
const REVISION = storedForm('fleetRevision', revisionSchema);
const FINGERPRINT = storedForm('fleetFingerprint', z.string());

const PARTITION = 'FLEET';

function headKey(name: string): Key {
  return { pk: PARTITION, sk: `HEAD#${name}` };
}

function revisionKey(name: string, revision: string): Key {
  return { pk: PARTITION, sk: `REVISION#${name}#${revision}` };
}

function contextOf(name: string, purpose: SealContext['purpose']): SealContext {
  return { cluster: rolloutSubject(name), purpose };
}

function unchangedSince({ version, rollout }: FleetHead): Condition {
  return {
    expression: '#version = :version AND #rollout.#id = :id',
    values: { ':version': version, ':id': rollout.id },
  };
}

/** The order of a map's keys means nothing. */
function digestOf(configuration: Revision['configuration']): string {
  const sorted = (_: string, value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256(JSON.stringify(configuration, sorted));
}

export class Fleet {
  constructor(
    private readonly table: Table,
    private readonly vault: Vault,
  ) {}

  head(name: string): Promise<FleetHead | undefined> {
    return this.table.get(headKey(name), HEAD);
  }

  heads(): Promise<FleetHead[]> {
    return this.table.all({ pk: PARTITION, prefix: 'HEAD#' }, HEAD);
  }

  /** False if it has been written since `previous` was read. */
  replace(previous: FleetHead | undefined, head: Omit<FleetHead, 'version'>): Promise<boolean> {
    const version = (previous?.version ?? 0) + 1;
    return this.table.put(
      headKey(head.name),
      { ...head, version },
      previous ? unchangedSince(previous) : ABSENT,
    );
  }

  /** False if it has been written since it was read. */
  delete(head: FleetHead): Promise<boolean> {
    return this.table.delete(headKey(head.name), unchangedSince(head));
  }

  async revision(name: string, revision: string): Promise<Revision> {
    const item = await this.table.get(revisionKey(name, revision), REVISION_ITEM);
    // A release may have replaced it this moment, so the step is tried again.
    if (!item)
      throw new Error(`Revision ${revision} of the fleet configuration "${name}" is no longer stored.`);
    return this.vault.open(item.sealed, contextOf(name, 'spec'), REVISION);
  }

  /** Returns its fingerprint. */
  async putRevision(content: Revision): Promise<Sealed> {
    const { name, revision, configuration } = content;
    const sealed = await this.vault.seal(content, contextOf(name, 'spec'));
    await this.table.put(revisionKey(name, revision), { revision, sealed });
    return this.vault.seal(digestOf(configuration), contextOf(name, 'plan'));
  }

  /** The latest or the released definition, if it is of this very configuration. */
  async definitionOf(
    head: FleetHead,
    configuration: Revision['configuration'],
  ): Promise<Definition | undefined> {
    for (const definition of [head.latest, head.released]) {
      const digest =
        definition &&
        (await this.vault.open(definition.fingerprint, contextOf(head.name, 'plan'), FINGERPRINT));
      if (digest === digestOf(configuration)) return definition;
    }
    return undefined;
  }

  /** Deletes the earlier revisions, with their secrets. One that a later change has stored meanwhile stays. */
  async discardSuperseded({ name, latest, revisionCount }: FleetHead): Promise<void> {
    const items = await this.table.all({ pk: PARTITION, prefix: revisionKey(name, '').sk }, REVISION_ITEM);
    for (const { revision, sealed } of items) {
      if (revision === latest?.revision || Number.parseInt(revision, 10) > revisionCount) continue;
      await this.table.delete(revisionKey(name, revision));
      await this.vault.discard(sealed);
    }
  }
}
