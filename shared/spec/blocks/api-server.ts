import { z } from 'zod';
import { secondsOfGoDuration } from '../../base/duration.ts';
import * as access from '../access-values.ts';
import { structure } from '../kube-yaml.ts';
import { referable, secret, sparse, unsetIf, zeroIsUnset } from '../marks.ts';
import * as value from '../values.ts';
import { oidcSchema } from './oidc.ts';

const blocks = z.array(z.looseObject({})).min(1);

export const auditPolicyShape = z.looseObject({ rules: blocks });
export const rateLimitShape = z.looseObject({ limits: blocks });
export const admissionShape = z.looseObject({ plugins: z.array(z.looseObject({ name: z.string() })) });

const providerShape = z.looseObject({
  name: z.string().optional(),
  keys: z.array(z.looseObject({ name: z.string(), secret: z.string() })).optional(),
});
/** RKE writes null for the kinds of provider that an entry is not. */
export const encryptionShape = z.looseObject({
  resources: z
    .array(
      z.object({
        resources: z.array(z.string()).min(1),
        providers: z.array(z.record(z.string(), providerShape.nullable())).min(1),
      }),
    )
    .min(1),
});

const kubeconfigShape = z.looseObject({ clusters: blocks });
const count = zeroIsUnset(value.integer(1, 1_000_000));

export const apiServerFields = {
  audit_log: sparse({
    enabled: unsetIf(true, value.boolean),
    configuration: sparse({
      max_age: count,
      max_backup: count,
      max_size: count,
      path: value.line.regex(/^(-$|\/.)/, 'Must be the absolute path of a file, or "-" for the journal.'),
      format: value.oneOf(['json', 'legacy']),
      policy: structure(auditPolicyShape, 'an audit Policy, with "rules"'),
    }),
  }),
  event_rate_limit: sparse({
    enabled: value.boolean,
    configuration: structure(rateLimitShape, 'an EventRateLimit Configuration, with "limits"'),
  }),
  pod_security_configuration: unsetIf(
    'privileged',
    value.oneOf(['privileged', 'baseline', 'restricted']),
  ).optional(),
  admission_configuration: structure(admissionShape, 'an AdmissionConfiguration, with "plugins"').optional(),
  secrets_encryption_config: sparse({
    custom_config: secret(
      structure(encryptionShape, 'an EncryptionConfiguration, whose "resources" each have "providers"'),
    ),
  }),
};

export const authenticationFields = {
  oidc: oidcSchema.optional(),
  strategy: unsetIf(
    'x509',
    value.line
      .overwrite((text) => text.toLowerCase().replaceAll(' ', '').replace('webhook|x509', 'x509|webhook'))
      .regex(/^x509(\|webhook)?$/, 'Must be "x509" or "x509|webhook".'),
  ).optional(),
  webhook: sparse({
    config_file: secret(structure(kubeconfigShape, "the webhook's kubeconfig itself, or {file: PATH}")),
    cache_timeout: value.line.refine(
      (text) => text === '0s' || secondsOfGoDuration(text) > 0,
      'Must be a duration, such as 5s.',
    ),
  }),
};

export const authorizationSchema = sparse({ mode: unsetIf('rbac', value.oneOf(['rbac', 'none'])) });

export const externalEtcdFields = {
  external_urls: z.array(access.downloadUrl.regex(/^https:/, 'Must start with https://.')).optional(),
  ca_cert: referable(access.certificates).optional(),
  cert: referable(access.certificates).optional(),
  key: secret(access.tlsKey).optional(),
  path: value.line.optional(),
};
