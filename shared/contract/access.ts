// Who may do what: grants on clusters, and the tokens by which a shared home knows its callers.

import { z } from 'zod';
import { describeRole, kubeRoleSchema, namespacesSchema, ttlSecondsSchema } from './kubeconfig.ts';
import { isSelector, SELECTOR_SYNTAX } from './selector.ts';
import { siteNameSchema } from './sites.ts';
import { secretPatternSchema } from './stored-secrets.ts';

/** Each may do all that those before it may. */
export const grantRoleSchema = z.enum(['viewer', 'user', 'operator', 'admin']);
export type GrantRole = z.infer<typeof grantRoleSchema>;

/** In place of a selector. It has to be written out, so that no omission grants everything. */
export const EVERY_CLUSTER = '*';

const capsSchema = z.object({
  maxRole: kubeRoleSchema.describe('The widest role of a kubeconfig. For a `user` it is `view` by default.'),
  namespaces: namespacesSchema.optional().describe('The only namespaces in which a kubeconfig may have it.'),
  maxTtlSeconds: ttlSecondsSchema.describe('The longest life of a kubeconfig; by default a day.'),
});

const termsSchema = z.object({
  principal: z.string().min(1).max(600).describe("A token's name, or on AWS the ARN of an IAM identity."),
  role: grantRoleSchema,
  selector: z
    .string()
    .max(500)
    .refine((text) => text === EVERY_CLUSTER || isSelector(text), SELECTOR_SYNTAX)
    .describe("Picks clusters by their labels. `*` is every cluster, and the home's own routes."),
  secrets: z
    .array(secretPatternSchema)
    .min(1)
    .max(50)
    .optional()
    .describe("The stored secrets that its holder's specs may name."),
  sites: z
    .array(siteNameSchema)
    .min(1)
    .max(100)
    .optional()
    .describe("The sites that its holder's specs may name."),
});

export const grantRequestSchema = z
  .strictObject({ ...termsSchema.shape, ...capsSchema.partial().shape })
  .refine(({ role, maxRole, namespaces }) => role === 'user' || !(maxRole ?? namespaces), {
    path: ['role'],
    error:
      "Only a user's kubeconfig can be held to a role or to namespaces. A viewer gets none, and an operator decides what runs as root.",
  })
  .refine(({ role, maxTtlSeconds }) => role !== 'viewer' || !maxTtlSeconds, {
    path: ['role'],
    error: 'A viewer gets no kubeconfig. Give the role "user" for that.',
  })
  .refine(({ role, secrets, sites }) => !(secrets ?? sites) || role === 'operator' || role === 'admin', {
    path: ['role'],
    error: 'Only an operator or an admin applies a spec, and so has a use for secrets or sites.',
  });
export type GrantRequest = z.infer<typeof grantRequestSchema>;

export const grantSchema = termsSchema.extend({
  id: z.string(),
  kubeconfig: capsSchema.optional().describe('Absent for a viewer.'),
  createdAt: z.string(),
  createdBy: z.string(),
});
export type Grant = z.infer<typeof grantSchema>;

/** It becomes a Kubernetes user's name. Without a colon, it can be none of the system's. */
export const tokenNameSchema = z
  .string()
  .regex(
    /^[a-z0-9][a-z0-9._@-]{0,62}$/,
    'Must be up to 63 of a-z, 0-9 and . _ @ -, and start with a letter or digit.',
  );

const DAY_SECONDS = 24 * 60 * 60;

export const tokenRequestSchema = z.strictObject({
  name: tokenNameSchema.describe(
    'The principal. Several tokens may share one, as while one replaces another.',
  ),
  ttlSeconds: ttlSecondsSchema.default(30 * DAY_SECONDS),
});
export type TokenRequest = z.input<typeof tokenRequestSchema>;

export const tokenSchema = z.object({
  id: z.string(),
  name: z.string(),
  createdAt: z.string(),
  createdBy: z.string(),
  expiresAt: z.string(),
  revokedAt: z.string().optional(),
});
export type Token = z.infer<typeof tokenSchema>;

export const issuedTokenSchema = tokenSchema.extend({
  token: z.string().describe('The secret. The home keeps only its digest.'),
});
export type IssuedToken = z.infer<typeof issuedTokenSchema>;

/** A token carries the digest of its home's public key, so that a client needs nothing else to trust the home. */
export function joinToken(id: string, secret: string, homeKey: string): string {
  return ['keelson-token1', id, secret, homeKey].join('.');
}

export function splitToken(token: string): { id: string; homeKey: string } | undefined {
  const [, id, homeKey] = /^keelson-token1\.([0-9a-f]{12})\.[\w-]{43}\.([\w-]{43})$/.exec(token) ?? [];
  return id && homeKey ? { id, homeKey } : undefined;
}

export function isInForce({ revokedAt, expiresAt }: Token): boolean {
  return !revokedAt && Date.parse(expiresAt) > Date.now();
}

const UNITS = Object.entries({ d: DAY_SECONDS, h: 3600, m: 60 });

export function describeCaps({ maxRole, namespaces, maxTtlSeconds }: z.infer<typeof capsSchema>): string {
  const [unit, seconds] = UNITS.find(([, size]) => maxTtlSeconds % size === 0) ?? ['s', 1];
  return `${describeRole(maxRole, namespaces)}, for up to ${maxTtlSeconds / seconds}${unit}`;
}

export function describeGrant({ id, principal, role, selector, kubeconfig, secrets, sites }: Grant): string {
  const clusters = selector === EVERY_CLUSTER ? 'every cluster' : selector;
  return `${id}: ${principal} as ${role} on ${clusters}${kubeconfig ? `; kubeconfigs: ${describeCaps(kubeconfig)}` : ''}${secrets ? `; secrets: ${secrets.join(', ')}` : ''}${sites ? `; sites: ${sites.join(', ')}` : ''}`;
}
