// Where a configuration's manifests come from. The fields are Azure's, in snake_case.
import { z } from 'zod';
import { referable, secret } from '../marks.ts';
import { boolean, line, oneOf, password } from '../values.ts';
import * as value from './flux-values.ts';

export const intervals = {
  sync_interval_in_seconds: value.seconds.default(600),
  timeout_in_seconds: value.seconds.default(600),
};

const common = { ...intervals, local_auth_ref: value.objectName.optional() };

export const gitRepositorySchema = z.strictObject({
  url: value.gitUrl,
  repository_ref: z
    .strictObject({
      branch: line.optional(),
      tag: line.optional(),
      semver: line.optional(),
      commit: line.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'Must be the full hash of a commit.').optional(),
    })
    .prefault({}),
  https_user: referable(line).optional(),
  https_key: secret(password).optional(),
  https_ca_cert: referable(value.certificates).optional(),
  ssh_private_key: secret(value.privateKey).optional(),
  ssh_known_hosts: referable(value.knownHosts).optional(),
  ...common,
});
export type GitRepository = z.output<typeof gitRepositorySchema>;

export const bucketSchema = z.strictObject({
  url: value.bucketUrl,
  bucket_name: line,
  insecure: boolean.optional(),
  region: line.optional(),
  prefix: line.optional(),
  access_key: referable(line).optional(),
  secret_key: secret(password).optional(),
  ...common,
});
export type Bucket = z.output<typeof bucketSchema>;

export const azureBlobSchema = z.strictObject({
  url: value.blobUrl,
  container_name: line,
  account_key: secret(password).optional(),
  sas_token: secret(password).optional(),
  service_principal: z
    .strictObject({
      tenant_id: referable(line),
      client_id: referable(line),
      client_secret: secret(password).optional(),
      client_certificate: secret(value.certificateWithKey).optional(),
      client_certificate_password: secret(password).optional(),
      client_certificate_send_chain: boolean.default(false),
    })
    .optional(),
  managed_identity: z.strictObject({ client_id: referable(line) }).optional(),
  ...common,
});
export type AzureBlob = z.output<typeof azureBlobSchema>;

export const ociRepositorySchema = z.strictObject({
  url: value.ociUrl,
  repository_ref: z
    .strictObject({
      tag: line.optional(),
      semver: line.optional(),
      digest: line.regex(/^sha256:[0-9a-f]{64}$/, 'Must be "sha256:" and 64 hexadecimal digits.').optional(),
    })
    .prefault({}),
  layer_selector: z
    .strictObject({ media_type: line.optional(), operation: oneOf(['extract', 'copy']).default('extract') })
    .optional(),
  verify: z
    .strictObject({
      provider: oneOf(['cosign', 'notation']).default('cosign'),
      verification_config: z.record(value.secretKey, referable(value.publicKey)).default(() => ({})),
      match_oidc_identity: z.array(z.strictObject({ issuer: line, subject: line })).default(() => []),
    })
    .optional(),
  insecure: boolean.default(false),
  username: referable(line).optional(),
  password: secret(password).optional(),
  service_account_name: value.objectName.optional(),
  use_workload_identity: boolean.default(false),
  tls_config: z
    .strictObject({
      ca_certificate: referable(value.certificates).optional(),
      client_certificate: referable(value.certificates).optional(),
      private_key: secret(value.privateKey).optional(),
    })
    .optional(),
  ...common,
});
export type OciRepository = z.output<typeof ociRepositorySchema>;

/** Azure's `sourceKind` for each block. */
export const SOURCE_KINDS = {
  git_repository: 'GitRepository',
  bucket: 'Bucket',
  azure_blob: 'AzureBlob',
  oci_repository: 'OCIRepository',
} as const;
export type SourceField = keyof typeof SOURCE_KINDS;
