import { z } from 'zod';
import { secondsOfGoDuration } from '../../base/duration.ts';
import * as access from '../access-values.ts';
import { referable, secret } from '../marks.ts';
import * as value from '../values.ts';

const YEAR_SECONDS = 365 * 24 * 60 * 60;

const duration = value.line.refine(
  (text) => secondsOfGoDuration(text) >= 5 && secondsOfGoDuration(text) <= YEAR_SECONDS,
  'Must be a duration from 5s to 8760h, such as 12h or 1h30m.',
);

const s3Schema = z.strictObject({
  endpoint: value.line
    .overwrite((text) => text.replace(/^https:\/\//, '').replace(/\/$/, ''))
    .regex(
      /^(http:\/\/)?[A-Za-z0-9][A-Za-z0-9.-]*(:\d{1,5})?$/,
      'Must be host[:port], such as s3.amazonaws.com, with http:// in front for plain HTTP.',
    )
    .default('s3.amazonaws.com'),
  bucket_name: value.line.regex(
    /^\w[\w.-]{1,254}$/,
    'Must be the name of a bucket alone. A path goes in folder.',
  ),
  region: value.line.regex(/^[\w-]{1,64}$/, 'Must be a region such as eu-west-1.').default('us-east-1'),
  folder: value.line
    .max(512)
    .refine((text) => !/(^|\/)\.\.?(\/|$)/.test(text), 'Must not have "." or ".." as a part.')
    .optional(),
  access_key: secret(value.line).optional(),
  secret_key: secret(value.password).optional(),
  custom_ca: referable(access.certificates).optional(),
});
export type S3Spec = z.output<typeof s3Schema>;

/** Fields of `services.etcd`. The first three are RKE's older form. Terraform writes 0 for a number that was left out. */
export const backupFields = {
  snapshot: value.boolean.optional(),
  creation: duration.optional(),
  retention: duration.optional(),
  backup_config: z
    .strictObject({
      enabled: value.boolean.default(true),
      interval_hours: value.integer(0, 8760).optional(),
      retention: value.integer(0, 10_000).optional(),
      safe_timestamp: value.boolean.default(false),
      timeout: value.integer(0, 86_400).optional(),
      s3backupconfig: s3Schema.optional(),
    })
    .optional(),
};
