import { type Grant, grantSchema } from '../contract/access.ts';
import { storedForm } from '../format/forms.ts';
import type { Key, Table } from './table.ts';

const GRANT = storedForm('grant', grantSchema);
const PARTITION = 'GRANTS';

function keyOf({ principal, id }: Pick<Grant, 'principal' | 'id'>): Key {
  return { pk: PARTITION, sk: `${principal}#${id}` };
}

export class Grants {
  constructor(private readonly table: Table) {}

  /** By principal. */
  all(): Promise<Grant[]> {
    return this.table.all({ pk: PARTITION }, GRANT);
  }

  async of(principal: string): Promise<Grant[]> {
    const found = await this.table.all({ pk: PARTITION, prefix: keyOf({ principal, id: '' }).sk }, GRANT);
    return found.filter((grant) => grant.principal === principal);
  }

  async put(grant: Grant): Promise<void> {
    await this.table.put(keyOf(grant), grant);
  }

  async delete(grant: Grant): Promise<void> {
    await this.table.delete(keyOf(grant));
  }
}
