// A configuration's source, and the Secrets that let Flux read it.
import type { KubeObject } from '../../base/kube-object.ts';
import type { FluxConfiguration } from '../../spec/blocks/flux.ts';
import {
  type AzureBlob,
  type Bucket,
  type GitRepository,
  type OciRepository,
  SOURCE_KINDS,
  type SourceField,
} from '../../spec/blocks/flux-source.ts';
import { gitUrlOf, isSshUrl, PRIVATE_KEY, plainOrDecoded } from '../../spec/blocks/flux-values.ts';
import { type Kind, objectOf } from './kinds.ts';
import { decoded, loginSecretOf, referenceTo, type SecretData, secretOf } from './secrets.ts';

/** The protected settings that Azure takes for a source's credentials, and the fields that they stand for. */
export const CREDENTIAL_SETTINGS = {
  sshPrivateKey: ['git_repository', 'ssh_private_key'],
  httpsUser: ['git_repository', 'https_user'],
  httpsKey: ['git_repository', 'https_key'],
  bucketSecretKey: ['bucket', 'secret_key'],
} as const;

export function sourceFieldsOf(configuration: FluxConfiguration): SourceField[] {
  return (Object.keys(SOURCE_KINDS) as SourceField[]).filter((field) => configuration[field]);
}

/** Moves each credential from the protected settings to its source's field. */
export function withCredentialsInPlace(original: FluxConfiguration): FluxConfiguration {
  const configuration = structuredClone(original);
  for (const [key, [block, field]] of Object.entries(CREDENTIAL_SETTINGS)) {
    const [source, value] = [configuration[block], configuration.configuration_protected_settings[key]];
    if (!source || value === undefined) continue;
    // `echo token | base64` adds a line break that is no part of the token.
    Object.assign(source, { [field]: decoded(value).replace(/^([^\n]*?)\r?\n$/, '$1') });
    delete configuration.configuration_protected_settings[key];
  }
  return configuration;
}

interface Place {
  name: string;
  namespace: string;
}

interface Parts {
  kind: Kind;
  spec: object;
  credentials: KubeObject | undefined;
  others?: (KubeObject | undefined)[];
}

const plain = (text: string | undefined): string | undefined => text && plainOrDecoded(text);
const unlessEmpty = <Block extends object>(block: Block): Block | undefined =>
  Object.keys(block).length > 0 ? block : undefined;

function credentialsOf({ name, namespace }: Place, data: SecretData): KubeObject | undefined {
  return secretOf(`${name}-auth`, namespace, data);
}

function git(source: GitRepository, place: Place): Parts {
  return {
    kind: 'GitRepository',
    spec: { url: gitUrlOf(source.url), ref: unlessEmpty(source.repository_ref) ?? { branch: 'master' } },
    credentials: credentialsOf(place, {
      username: source.https_user,
      password: source.https_key,
      'ca.crt': plain(source.https_ca_cert),
      identity: plain(source.ssh_private_key),
      known_hosts: plain(source.ssh_known_hosts),
    }),
  };
}

function bucket(source: Bucket, place: Place): Parts {
  return {
    kind: 'Bucket',
    spec: {
      provider: 'generic',
      endpoint: source.url.replace(/^https?:\/\/|\/$/g, ''),
      bucketName: source.bucket_name,
      insecure: source.insecure ?? source.url.startsWith('http://'),
      region: source.region,
      prefix: source.prefix,
    },
    credentials: credentialsOf(place, { accesskey: source.access_key, secretkey: source.secret_key }),
  };
}

function azureBlob(source: AzureBlob, place: Place): Parts {
  const principal = source.service_principal;
  const certificate = principal?.client_certificate;
  return {
    kind: 'Bucket',
    spec: { provider: 'azure', endpoint: source.url, bucketName: source.container_name },
    credentials: credentialsOf(place, {
      accountKey: source.account_key,
      sasKey: source.sas_token,
      tenantId: principal?.tenant_id,
      clientId: principal?.client_id ?? source.managed_identity?.client_id,
      clientSecret: principal?.client_secret,
      // PKCS #12 is binary.
      clientCertificate:
        certificate && Buffer.from(certificate, PRIVATE_KEY.test(certificate) ? 'utf8' : 'base64'),
      clientCertificatePassword: principal?.client_certificate_password,
      clientCertificateSendChain: certificate && String(principal.client_certificate_send_chain),
    }),
  };
}

function oci(source: OciRepository, { name, namespace }: Place): Parts {
  const { layer_selector: layer, verify, tls_config: tls } = source;
  const certificates = secretOf(`${name}-tls`, namespace, {
    'ca.crt': plain(tls?.ca_certificate),
    'tls.crt': plain(tls?.client_certificate),
    'tls.key': plain(tls?.private_key),
  });
  const keys = Object.entries(verify?.verification_config ?? {}).map(([key, text]) => [key, plain(text)]);
  const signers = secretOf(`${name}-verification`, namespace, Object.fromEntries(keys));
  return {
    kind: 'OCIRepository',
    spec: {
      url: source.url,
      ref: unlessEmpty(source.repository_ref) ?? { tag: 'latest' },
      provider: source.use_workload_identity ? 'azure' : 'generic',
      insecure: source.insecure,
      serviceAccountName: source.service_account_name,
      certSecretRef: referenceTo(certificates),
      layerSelector: layer && { mediaType: layer.media_type, operation: layer.operation },
      verify: verify && {
        provider: verify.provider,
        secretRef: referenceTo(signers),
        matchOIDCIdentity: unlessEmpty(verify.match_oidc_identity),
      },
    },
    credentials: loginSecretOf(`${name}-registry-auth`, namespace, {
      ...source,
      registry: source.url.split('/')[2] ?? '',
    }),
    others: [certificates, signers],
  };
}

function partsOf(configuration: FluxConfiguration, place: Place): Parts {
  if (configuration.git_repository) return git(configuration.git_repository, place);
  if (configuration.bucket) return bucket(configuration.bucket, place);
  if (configuration.azure_blob) return azureBlob(configuration.azure_blob, place);
  if (configuration.oci_repository) return oci(configuration.oci_repository, place);
  throw new Error(`The configuration ${place.name} has no source.`);
}

export interface RenderedSource {
  source: KubeObject;
  secrets: KubeObject[];
  deployKeySecret?: string;
}

export function renderSource(name: string, configuration: FluxConfiguration): RenderedSource {
  const { namespace, suspend, git_repository: repository } = configuration;
  const { kind, spec, credentials, others = [] } = partsOf(configuration, { name, namespace });
  const [common] = sourceFieldsOf(configuration).map((field) => configuration[field]);
  const lacksKey = repository && isSshUrl(repository.url) && !repository.ssh_private_key;
  return {
    source: objectOf(kind, name, namespace, {
      spec: {
        ...spec,
        interval: `${common?.sync_interval_in_seconds}s`,
        timeout: `${common?.timeout_in_seconds}s`,
        secretRef: common?.local_auth_ref ? { name: common.local_auth_ref } : referenceTo(credentials),
        suspend,
      },
    }),
    secrets: [credentials, ...others].filter((secret) => secret !== undefined),
    deployKeySecret: lacksKey ? credentials?.metadata.name : undefined,
  };
}
