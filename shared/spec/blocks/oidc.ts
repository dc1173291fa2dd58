import { z } from 'zod';
import { NAMESPACE } from '../../contract/kubeconfig.ts';
import * as access from '../access-values.ts';
import { referable, sparseMap, unsetIf } from '../marks.ts';
import * as value from '../values.ts';

/** Starts the name of every user and group from the provider, so that none can pass for the system's or Keelson's. */
export const OIDC_PREFIX = 'oidc:';

const word = value.line.regex(/^\S{1,253}$/, 'Must be one word, without spaces.');
const text = value.line.min(1, 'Must not be empty.').max(500, 'Must be at most 500 characters long.');

/** It has to equal the tokens' `iss`, so a slash at its end is kept. */
const issuerUrl = value.checked(value.line, (url) => {
  if (!/^https:\/\/[^\s/\\@]+(\/[^\s\\]*)?$/.test(url) || !URL.canParse(url))
    return 'Must be a URL that starts with https://, with no user name or password.';
  if (/[?#]/.test(url)) return 'Must not have a query or a fragment.';
  return url.includes('/.well-known/')
    ? 'Give the issuer itself, which is the part before /.well-known/.'
    : undefined;
});

const namespace = value.line.regex(NAMESPACE, 'Must be the name of a namespace.');

export const oidcSchema = z.strictObject({
  issuer_url: issuerUrl,
  client_id: word,
  ca: referable(access.certificates).optional(),
  username_claim: text.default('sub'),
  groups_claim: text.default('groups'),
  required_claims: sparseMap(text, text).optional(),
  scopes: z.array(word).default(() => []),
  bindings: z
    .array(
      z.strictObject({
        group: text,
        role: value.oneOf(['view', 'edit', 'admin']),
        namespaces: z.array(namespace).optional(),
        // Not the default, or a list that a template left empty would grant the most.
        cluster_wide: unsetIf(false, value.boolean).optional(),
      }),
    )
    .default(() => []),
});
export type OidcSpec = z.output<typeof oidcSchema>;
