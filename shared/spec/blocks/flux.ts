import { z } from 'zod';
import { registryUrl } from '../access-values.ts';
import { referable, secret } from '../marks.ts';
import { boolean, componentVersion, integer, line, oneOf, password } from '../values.ts';
import {
  azureBlobSchema,
  bucketSchema,
  gitRepositorySchema,
  intervals,
  ociRepositorySchema,
} from './flux-source.ts';
import * as value from './flux-values.ts';

export const CONTROLLERS = [
  'source-controller',
  'kustomize-controller',
  'helm-controller',
  'notification-controller',
  'image-reflector-controller',
  'image-automation-controller',
  'source-watcher',
] as const;
export type Controller = (typeof CONTROLLERS)[number];

export const SCOPES = ['cluster', 'namespace'] as const;
export type Scope = (typeof SCOPES)[number];

const off = boolean.default(false);
const scope = oneOf(SCOPES).default('cluster');
const encodedSecrets = z.record(value.secretKey, secret(value.base64)).default(() => ({}));

const reconciliation = {
  suspend: off,
  wait_for_reconciliation: off,
  reconciliation_wait_duration: value.waitDuration.optional(),
};

export const kustomizationSchema = z.strictObject({
  path: value.sourcePath.optional(),
  depends_on: z.array(value.name).default(() => []),
  ...intervals,
  retry_interval_in_seconds: value.seconds.optional(),
  prune: off,
  force: off,
  wait: boolean.default(true),
  post_build: z
    .strictObject({
      substitute: z.record(value.variableName, z.string()).default(() => ({})),
      substitute_from: z
        .array(
          z.strictObject({ kind: oneOf(['ConfigMap', 'Secret']), name: value.objectName, optional: off }),
        )
        .default(() => []),
    })
    .optional(),
});
export type Kustomization = z.output<typeof kustomizationSchema>;

/** One entry of `flux`. `checkConfiguration` has the rules between its fields. */
export const fluxConfigurationSchema = z.strictObject({
  scope,
  namespace: value.namespace.default('default'),
  source_kind: oneOf(['GitRepository', 'Bucket', 'AzureBlob', 'OCIRepository']).optional(),
  git_repository: gitRepositorySchema.optional(),
  bucket: bucketSchema.optional(),
  azure_blob: azureBlobSchema.optional(),
  oci_repository: ociRepositorySchema.optional(),
  kustomizations: z.record(value.name, kustomizationSchema).default(() => ({})),
  configuration_protected_settings: encodedSecrets,
  ...reconciliation,
});
export type FluxConfiguration = z.output<typeof fluxConfigurationSchema>;

const identity = z.strictObject({ type: line }).optional();

export const extensionSchema = z.strictObject({
  extension_type: line.optional(),
  chart: z
    .strictObject({
      repository: value.chartRepositoryUrl,
      name: line.optional(),
      username: referable(line).optional(),
      password: secret(password).optional(),
      ca_cert: referable(value.certificates).optional(),
      local_auth_ref: value.objectName.optional(),
      insecure: off,
    })
    .optional(),
  version: value.chartVersion.optional(),
  auto_upgrade_minor_version: boolean.optional(),
  major_version: integer(0, 999_999).optional(),
  release_train: oneOf(['Stable', 'Preview']).optional(),
  scope: z
    .strictObject({
      cluster: z.strictObject({ release_namespace: value.namespace.optional() }).optional(),
      namespace: z.strictObject({ target_namespace: value.namespace.optional() }).optional(),
    })
    .prefault({}),
  values: referable(z.string()).optional(),
  configuration_settings: z.record(value.settingKey, z.string()).default(() => ({})),
  configuration_protected_settings: z.record(value.settingKey, secret(z.string())).default(() => ({})),
  ...intervals,
  ...reconciliation,
  identity,
  aks_assigned_identity: identity,
  plan: z
    .strictObject({
      name: line,
      product: line,
      publisher: line,
      promotion_code: secret(line).optional(),
      version: line.optional(),
    })
    .optional(),
});
export type Extension = z.output<typeof extensionSchema>;

const sourceControlSchema = z.strictObject({
  repository_url: value.gitUrl,
  operator_namespace: value.namespace.default('default'),
  operator_scope: scope,
  operator_instance_name: value.name.optional(),
  operator_type: oneOf(['Flux']).optional(),
  operator_params: z.string().optional(),
  ssh_known_hosts_contents: referable(value.knownHosts).optional(),
  configuration_protected_settings: encodedSecrets,
  enable_helm_operator: off,
  helm_operator_properties: z
    .strictObject({ chart_version: line.optional(), chart_values: z.string().optional() })
    .optional(),
});
export type SourceControl = z.output<typeof sourceControlSchema>;

const systemSchema = z.strictObject({
  managed: boolean.default(true),
  version: componentVersion.optional(),
  controllers: z
    .array(line.pipe(z.enum(CONTROLLERS, `Must be one of: ${CONTROLLERS.join(', ')}.`)))
    .default(() => []),
  registry: registryUrl.optional(),
  multi_tenancy: boolean.default(true),
});
export type FluxSystem = z.output<typeof systemSchema>;

/** The spec's top-level fields. */
export const fluxFields = {
  flux: z.record(value.name, fluxConfigurationSchema).optional(),
  extensions: z.record(value.releaseName, extensionSchema).optional(),
  source_control_configurations: z.record(value.name, sourceControlSchema).optional(),
  flux_system: systemSchema.optional(),
};
