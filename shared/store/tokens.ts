import { z } from 'zod';
import { tokenSchema } from '../contract/access.ts';
import { storedForm } from '../format/forms.ts';
import type { Table } from './table.ts';

const recordSchema = tokenSchema.extend({ digest: z.string() });
export type TokenRecord = z.infer<typeof recordSchema>;

const TOKEN = storedForm('token', recordSchema);
const PARTITION = 'TOKENS';
/** So that the trail can still say whose token was tried after it had ended. */
const KEPT_SECONDS = 30 * 24 * 60 * 60;

export class Tokens {
  constructor(private readonly table: Table) {}

  all(): Promise<TokenRecord[]> {
    return this.table.all({ pk: PARTITION }, TOKEN);
  }

  get(id: string): Promise<TokenRecord | undefined> {
    return this.table.get({ pk: PARTITION, sk: id }, TOKEN);
  }

  async put(record: TokenRecord): Promise<void> {
    const expires = Math.ceil(Date.parse(record.revokedAt ?? record.expiresAt) / 1000) + KEPT_SECONDS;
    await this.table.put({ pk: PARTITION, sk: record.id }, { ...record, expires });
  }
}
