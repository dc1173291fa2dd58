// A site is a network that the home cannot dial. Its connectors dial the home, and carry bytes for it.

import { z } from 'zod';

export const siteNameSchema = z
  .string()
  .regex(
    /^[a-z0-9][a-z0-9-]{0,62}$/,
    'Must be up to 63 of a-z, 0-9 and "-", and start with a letter or digit.',
  );

export const connectorSchema = z.object({
  id: z.string(),
  state: z.enum(['Invited', 'Expired', 'Online', 'Offline', 'Revoked']),
  machine: z.string().optional().describe('Its host name, by its own word.'),
  seenAt: z.string().optional(),
  issuedAt: z.string().describe('When its credential, or its join token, was made.'),
  joinBy: z.string().optional().describe('Until when its join token holds, if that has not been used.'),
  isRotationDue: z.boolean(),
});
export type ConnectorStatus = z.infer<typeof connectorSchema>;

export const siteSchema = z.object({
  name: z.string(),
  isOnline: z.boolean(),
  connectors: z.array(connectorSchema),
});
export type Site = z.infer<typeof siteSchema>;

export const invitationSchema = z.object({
  site: z.string(),
  connector: z.string(),
  token: z.string().describe('It serves once. The home keeps only its digest.'),
  joinBy: z.string(),
  url: z
    .string()
    .optional()
    .describe("What the connector dials. An embedded home's is that of its listener."),
});
export type Invitation = z.infer<typeof invitationSchema>;

export const whichConnectorSchema = z.strictObject({
  connector: z.string().max(64).optional().describe("One connector's id. By default, all of the site's."),
});

export interface SiteToken {
  site: string;
  id: string;
  secret: string;
  /** As in a caller's token. A relay on AWS has a public certificate instead. */
  homeKey?: string;
}

/** A join token, and each credential that takes its place. */
export function formatSiteToken({ site, id, secret, homeKey = 'public' }: SiteToken): string {
  return ['keelson-site1', site, id, secret, homeKey].join('.');
}

export function parseSiteToken(token: string): SiteToken | undefined {
  const [, site, id, secret, homeKey] =
    /^keelson-site1\.([a-z0-9-]{1,63})\.([0-9a-f]{12})\.([\w-]{43})\.(?:public|([\w-]{43}))$/.exec(token) ??
    [];
  return site && id && secret ? { site, id, secret, homeKey } : undefined;
}
