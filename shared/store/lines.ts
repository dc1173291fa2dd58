import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { sha256 } from '../base/digest.ts';
import { storedForm } from '../format/forms.ts';
import type { Key, Table } from './table.ts';

/** A step's has no connector's `id`. */
const holderSchema = z.object({ site: z.string(), id: z.string().optional(), expires: z.number() });
export type Holder = Omit<z.infer<typeof holderSchema>, 'expires'>;

const HOLDER = storedForm('line', holderSchema);
const TICKET_SECONDS = 60;
/** API Gateway ends a connection after two hours. */
const LINE_SECONDS = 3 * 60 * 60;

function keyOf(line: string): Key {
  return { pk: 'LINES', sk: line };
}

function ticketKey(ticket: string): Key {
  return { pk: 'TICKETS', sk: sha256(ticket) };
}

function inSeconds(seconds: number): number {
  return Math.ceil(Date.now() / 1000) + seconds;
}

/** Who holds each connection to the relay on AWS, whose function remembers nothing. */
export class Lines {
  constructor(private readonly table: Table) {}

  /** A step shows by this that its role may write here. It serves once. */
  async issueTicket(site: string): Promise<string> {
    const ticket = randomBytes(32).toString('base64url');
    await this.table.put(ticketKey(ticket), { site, expires: inSeconds(TICKET_SECONDS) });
    return ticket;
  }

  async redeem(ticket: string): Promise<Holder | undefined> {
    const found = await this.table.get(ticketKey(ticket), HOLDER);
    const isValid = found && found.expires >= inSeconds(0);
    const isFirst =
      isValid && (await this.table.delete(ticketKey(ticket), { expression: 'attribute_exists(#pk)' }));
    return isFirst ? { site: found.site } : undefined;
  }

  async put(line: string, holder: Holder): Promise<void> {
    await this.table.put(keyOf(line), { ...holder, expires: inSeconds(LINE_SECONDS) });
  }

  get(line: string): Promise<Holder | undefined> {
    return this.table.get(keyOf(line), HOLDER);
  }
}
