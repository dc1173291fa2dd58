import { randomBytes } from 'node:crypto';
import { sha256 } from '../../../shared/base/digest.ts';
import { type ConnectorStatus, formatSiteToken, type Site } from '../../../shared/contract/sites.ts';
import { isOnline, type Relay } from '../../../shared/site/relay.ts';
import type { Connector } from '../../../shared/store/connectors.ts';
import { requireRelay } from '../../relay/connectors.ts';
import { Refusal } from '../../runtime/refusal.ts';
import type { Services } from '../../runtime/services.ts';
import type { CallOf, Handlers } from '../handler.ts';
import { byName, pageOf } from '../paging.ts';

const JOIN_MS = 24 * 60 * 60 * 1000;
const MAX_CONNECTORS = 8;

function stateOf(connector: Connector, relay?: Relay): ConnectorStatus['state'] {
  if (connector.revokedAt) return 'Revoked';
  if (connector.joinBy) return connector.joinBy > Date.now() ? 'Invited' : 'Expired';
  return isOnline(connector, relay) ? 'Online' : 'Offline';
}

function siteOf(name: string, stored: Connector[], { relay }: Services): Site {
  const timeOf = (ms?: number): string | undefined => (ms ? new Date(ms).toISOString() : undefined);
  const connectors = stored.map((connector) => ({
    id: connector.id,
    state: stateOf(connector, relay),
    machine: connector.machine,
    seenAt: timeOf(connector.seenAt),
    issuedAt: new Date(connector.issuedAt).toISOString(),
    joinBy: timeOf(connector.joinBy),
    isRotationDue: connector.isRotationDue ?? false,
  }));
  return { name, isOnline: connectors.some(({ state }) => state === 'Online'), connectors };
}

/** Does `act` to the connectors that the request means, and puts that on record first. */
async function actOn(
  { services, store, caller, params: { site }, body }: CallOf<'revokeSite' | 'rotateSite'>,
  action: string,
  act: (connector: Connector) => Promise<unknown>,
): Promise<Site> {
  const chosen = (await store.connectors.all(site)).filter(({ id }) => id === (body.connector ?? id));
  if (chosen.length === 0) {
    const what = body.connector ? `connector ${body.connector} at "${site}"` : `site "${site}"`;
    throw new Refusal(404, 'NotFound', `There is no ${what}. 'keelson site list' shows them.`);
  }
  const detail = `${site}: ${chosen.map(({ id }) => id).join(', ')}`;
  await store.audit.record(undefined, { action, by: caller, detail });
  await Promise.all(chosen.map(act));
  await services.flush();
  return siteOf(site, await store.connectors.all(site), services);
}

export const siteHandlers = {
  async listSites({ services, store, rights, query }) {
    const all = await store.connectors.all();
    const seesAll = rights.coversAll('viewer');
    const own = seesAll
      ? []
      : (await store.clusters.all()).filter((cluster) => rights.covers('viewer', cluster));
    const visible = [...own.map(({ site }) => site), ...rights.grants.flatMap(({ sites = [] }) => sites)];
    const sites = [...new Set(all.map(({ site }) => site))]
      .filter((name) => seesAll || visible.includes(name))
      .map((name) =>
        siteOf(
          name,
          all.filter(({ site }) => site === name),
          services,
        ),
      );
    return pageOf(sites, query, byName);
  },

  async addSite({ services, store, caller, params: { site } }) {
    const { url } = requireRelay(services);
    const others = (await store.connectors.all(site)).filter(
      (each) => !['Revoked', 'Expired'].includes(stateOf(each)),
    );
    if (others.length >= MAX_CONNECTORS)
      throw new Refusal(
        409,
        'Conflict',
        `A site has at most ${MAX_CONNECTORS} connectors and join tokens. Revoke one first.`,
      );

    const [id, secret] = [randomBytes(6).toString('hex'), randomBytes(32).toString('base64url')];
    const token = formatSiteToken({ site, id, secret, homeKey: await services.sharing?.homeKey() });
    const joinBy = Date.now() + JOIN_MS;
    await store.audit.record(undefined, { action: 'add site', by: caller, detail: `${site}: ${id}` });
    await store.connectors.invite({ site, id, digest: sha256(token), issuedAt: Date.now(), joinBy });
    await services.flush();
    return { site, connector: id, token, joinBy: new Date(joinBy).toISOString(), url };
  },

  rotateSite(call) {
    const { store, services } = call;
    return actOn(call, 'rotate site', async (connector) => {
      if (connector.joinBy || !(await store.connectors.update(connector, { isRotationDue: true }))) return;
      // One that is offline hears of it when it returns.
      if (connector.line) await services.relay?.tell(connector.line, { type: 'rotate' });
    });
  },

  revokeSite(call) {
    return actOn(call, 'revoke site', async (connector) => {
      await call.store.connectors.revoke(connector);
      await call.services.relay?.hangUp(connector);
    });
  },
} satisfies Partial<Handlers>;
