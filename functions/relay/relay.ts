// The function behind API Gateway's WebSockets. Each call is one event on one connection, and they overlap in any order.

import { z } from 'zod';
import { parseSiteToken } from '../../shared/contract/sites.ts';
import { type Message, parseMessage } from '../../shared/site/protocol.ts';
import { type Holder, Lines } from '../../shared/store/lines.ts';
import { defineFunction } from '../runtime/definition.ts';
import { Refusal } from '../runtime/refusal.ts';
import { present, type Services, Store } from '../runtime/services.ts';
import { admitConnector, bearerOf, standingConnector } from './connectors.ts';

const eventSchema = z.object({
  requestContext: z.object({
    eventType: z.enum(['CONNECT', 'MESSAGE', 'DISCONNECT']),
    connectionId: z.string(),
  }),
  headers: z.record(z.string(), z.string()).nullish(),
  body: z.string().nullish(),
});

const MAX_REMEMBERED = 10_000;
/** A line never changes hands, so an instance reads each once. */
const holders = new Map<string, Holder>();

async function holderOf({ table }: Services, line: string): Promise<Holder | undefined> {
  const holder = holders.get(line) ?? (await new Lines(table).get(line));
  if (holders.size >= MAX_REMEMBERED) holders.clear();
  if (holder) holders.set(line, holder);
  return holder;
}

async function admit(services: Services, line: string, headers: Record<string, string>): Promise<void> {
  const header = (name: string): string | undefined =>
    Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1];
  const lines = new Lines(services.table);
  const token = bearerOf(header);
  const holder = parseSiteToken(token)
    ? await admitConnector(services, header, line)
    : token && (await lines.redeem(token));
  if (!holder) throw new Refusal(401, 'Unauthenticated', 'The request carries no valid token.');
  await lines.put(line, holder);
}

/** Each message asks whether its connector has been revoked, so that holds even if hanging up has failed. */
async function pass(services: Services, line: string, from: Holder, message: Message): Promise<unknown> {
  const [store, relay] = [new Store(services), present(services.relay, 'The relay')];
  const peer = message.type === 'packet' ? message.peer : undefined;
  const to = peer ? await holderOf(services, peer) : undefined;
  const isPaired = to?.site === from.site && !to.id !== !from.id;
  const id = from.id ?? (isPaired ? to.id : undefined);
  const connector = id ? await standingConnector(store, { site: from.site, id }) : undefined;
  if (from.id && !connector) return relay.hangUp({ site: from.site, id: from.id, line });

  if (message.type === 'alive' && connector) {
    if (connector.isRotationDue) await relay.tell(line, { type: 'rotate' });
    return store.connectors.noteLine(connector, line, true);
  }
  if (message.type !== 'packet') return;
  if (isPaired && connector && (await relay.tell(message.peer, { ...message, peer: line }))) return;
  return relay.tell(line, { type: 'gone', peer: message.peer });
}

export default defineFunction(
  {
    name: 'relay',
    needs: [
      { get: ['CONNECTORS', 'LINES', 'TICKETS'], put: ['LINES', 'AUDIT#*'], update: ['CONNECTORS'] },
      { delete: ['TICKETS'], relays: true },
    ],
  },
  async (event, services) => {
    const { requestContext, headers, body } = eventSchema.parse(event);
    const { eventType, connectionId: line } = requestContext;
    if (eventType === 'CONNECT') {
      return admit(services, line, headers ?? {}).then(
        () => ({ statusCode: 200 }),
        (error: unknown) => {
          if (!(error instanceof Refusal)) throw error;
          return { statusCode: error.status, body: error.message };
        },
      );
    }
    const [from, message] = [await holderOf(services, line), parseMessage(body ?? '')];
    if (from?.id && eventType === 'DISCONNECT')
      await new Store(services).connectors.noteLine({ site: from.site, id: from.id }, line, false);
    if (from && message) await pass(services, line, from, message);
    return { statusCode: 200 };
  },
);
