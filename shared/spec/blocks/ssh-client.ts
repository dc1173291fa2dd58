// What the CLI found in the user's ~/.ssh. It serves one run's first contact with the hosts, and is not stored.

import { z } from 'zod';
import { fingerprint, privateKey, sshCertificate } from '../access-values.ts';
import { MAX_LIST_ENTRIES } from '../limits.ts';
import { secret, sparse } from '../marks.ts';
import * as value from '../values.ts';

const identitySchema = z.strictObject({
  name: value.line.optional(),
  key: secret(privateKey).optional(),
  passphrase: secret(value.password).optional(),
  cert: sshCertificate.optional(),
  agent_key: fingerprint.optional(),
  obstacle: value.line.optional(),
});
export type Identity = z.output<typeof identitySchema>;

export const sshClientSchema = sparse({
  identities: z.array(identitySchema),
  revoked_host_keys: z.array(fingerprint),
});

export const hostSshClientSchema = sparse({
  identities: z.array(value.integer(0, MAX_LIST_ENTRIES)),
  known_host_keys: z.array(fingerprint),
  strict_host_key_checking: value.boolean,
});
