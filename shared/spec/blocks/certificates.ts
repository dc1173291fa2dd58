import { z } from 'zod';
import { secondsOf } from '../../base/duration.ts';
import * as access from '../access-values.ts';
import { referable, secret } from '../marks.ts';
import * as value from '../values.ts';

const MAX_SECONDS = 36_500 * 24 * 60 * 60;

const lifetime = value.line.refine(
  (text) => secondsOf(text) >= 60 && secondsOf(text) <= MAX_SECONDS,
  'Must be a duration from 1m to 36500d, such as 90d.',
);

/** Only a run of Keelson renews a certificate, and a cluster has to outlive its home. */
const FOR_GOOD = '36500d';

export const certificatesSchema = z.strictObject({
  lifetime: lifetime.default(FOR_GOOD),
  ca_lifetime: lifetime.default(FOR_GOOD),
  ca_certificate: referable(access.certificates).optional(),
  ca_key: secret(access.tlsKey).optional(),
  service_account_key: secret(access.tlsKey).optional(),
});

/** The share of a certificate's life that is left when `up` renews it, when a repair does, and when it is warned of. */
export const RENEWED_BY_UP = 1 / 4;
export const RENEWED_BY_REPAIR = 1 / 6;
export const WARNED_OF = 1 / 12;
