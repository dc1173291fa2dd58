// What either home's relay does when a connector arrives, speaks or leaves.

import { timingSafeEqual } from 'node:crypto';
import { sha256 } from '../../shared/base/digest.ts';
import { parseSiteToken } from '../../shared/contract/sites.ts';
import { MACHINE_HEADER, PREVIOUS_HEADER } from '../../shared/site/protocol.ts';
import type { Relay } from '../../shared/site/relay.ts';
import type { Connector, ConnectorName } from '../../shared/store/connectors.ts';
import { Refusal } from '../runtime/refusal.ts';
import { type Services, Store } from '../runtime/services.ts';

type Header = (name: string) => string | undefined;

export function requireRelay({ relay }: Services): Relay {
  if (relay) return relay;
  throw new Refusal(409, 'Conflict', "This deployment has no relay for sites. Run 'keelson deploy --sites'.");
}

export function bearerOf(header: Header): string {
  return /^Bearer (\S{1,300})$/i.exec(header('authorization') ?? '')?.[1] ?? '';
}

function refusal(reason: string): Refusal {
  return new Refusal(401, 'Unauthenticated', `${reason} 'keelson site add' makes a join token.`);
}

/**
 * A connector makes up its own credential, and has it take the place of its join token or of its last one. It stores
 * that before it asks, so no answer that is lost can lock it out.
 */
export async function admitConnector(
  services: Services,
  header: Header,
  line: string,
): Promise<ConnectorName> {
  const { connectors, audit } = new Store(services);
  const token = bearerOf(header);
  const name = parseSiteToken(token);
  const found = name && (await connectors.get(name));
  const isCurrent = (text = ''): boolean =>
    found !== undefined && timingSafeEqual(Buffer.from(found.digest), Buffer.from(sha256(text)));
  const replaces = !isCurrent(token) && isCurrent(header(PREVIOUS_HEADER));
  if (!found || !(replaces || (isCurrent(token) && !found.joinBy)))
    throw refusal("The token is not one of this home's, or has been used already.");
  const { site, id, revokedAt, joinBy } = found;
  if (revokedAt) throw refusal(`The connector ${id} was revoked at ${new Date(revokedAt).toISOString()}.`);
  if (joinBy && joinBy < Date.now())
    throw refusal(`The join token expired at ${new Date(joinBy).toISOString()}.`);

  const machine = header(MACHINE_HEADER)
    ?.replace(/[^\w.-]/g, '')
    .slice(0, 64);
  if (replaces) {
    if (!(await connectors.replaceCredential(found, sha256(token))))
      throw refusal('The token has just been used.');
    const action = joinBy ? 'join site' : 'replace credential';
    await audit.record(undefined, { action, by: `connector ${id}`, detail: `${site}, from ${machine}` });
    await services.flush();
  }
  if (!(await connectors.update(found, { line, seenAt: Date.now(), machine })))
    throw refusal(`The connector ${id} has just been revoked.`);
  return { site, id };
}

/** Undefined once it has been revoked. */
export async function standingConnector(
  { connectors }: Store,
  name: ConnectorName,
): Promise<Connector | undefined> {
  const found = await connectors.get(name);
  return found?.revokedAt ? undefined : found;
}
