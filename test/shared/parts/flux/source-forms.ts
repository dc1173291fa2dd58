// Every kind of source and form of credential, with what Flux's documentation asks for.
import { CERTIFICATE, HTTPS_URL, KNOWN_HOSTS, PRIVATE_KEY, SSH_URL } from './fixtures.ts';

export interface SourceForm {
  /** The configuration, named `it` here. */
  given: object;
  kind: string;
  /** All of the source's spec. */
  spec: object;
  /** Each Secret's content. */
  secrets?: Record<string, Record<string, string>>;
}

const COMMON = { interval: '600s', timeout: '600s', suspend: false };

function form(kind: string, given: object, spec: object, credentials?: Record<string, string>): SourceForm {
  const login = credentials && { secretRef: { name: 'it-auth' } };
  return {
    kind,
    given,
    spec: { ...COMMON, ...login, ...spec },
    secrets: credentials && { 'it-auth': credentials },
  };
}

function git(fields: object, spec: object, credentials?: Record<string, string>, settings = {}): SourceForm {
  const given = { git_repository: { url: HTTPS_URL, ...fields }, configuration_protected_settings: settings };
  return form('GitRepository', given, { url: HTTPS_URL, ref: { branch: 'master' }, ...spec }, credentials);
}

function bucket(
  fields: object,
  spec: object,
  credentials?: Record<string, string>,
  settings = {},
): SourceForm {
  const given = {
    bucket: { url: 'https://s3.example.com', bucket_name: 'apps', ...fields },
    configuration_protected_settings: settings,
  };
  const base = { provider: 'generic', endpoint: 's3.example.com', bucketName: 'apps', insecure: false };
  return form('Bucket', given, { ...base, ...spec }, credentials);
}

function blob(fields: object, credentials?: Record<string, string>, spec = {}): SourceForm {
  const url = 'https://blob.example.com';
  const given = { azure_blob: { url, container_name: 'apps', ...fields } };
  return form(
    'Bucket',
    given,
    { provider: 'azure', endpoint: url, bucketName: 'apps', ...spec },
    credentials,
  );
}

function oci(fields: object, spec: object, secrets?: SourceForm['secrets']): SourceForm {
  const url = 'oci://registry.example.com/apps';
  const base = { url, ref: { tag: 'latest' }, provider: 'generic', insecure: false };
  return { ...form('OCIRepository', { oci_repository: { url, ...fields } }, { ...base, ...spec }), secrets };
}

const ref = (make: typeof git | typeof oci, value: object): SourceForm =>
  make({ repository_ref: value }, { ref: value });
const OWN = [{ local_auth_ref: 'mine' }, { secretRef: { name: 'mine' } }] as const;
const LOGIN = { username: 'me', password: 'p@ss "word"' };
const SSH = { identity: PRIVATE_KEY, known_hosts: KNOWN_HOSTS };
const KEYS = { accesskey: 'AKID', secretkey: 'sec/ret' };
const PRINCIPAL = { tenant_id: 'tenant', client_id: 'client' };
const IDS = { tenantId: 'tenant', clientId: 'client' };
const SIGNER = { issuer: '^https://issuer.example.com$', subject: '^release$' };

export const SOURCE_FORMS: Record<string, SourceForm> = {
  'git-public': git(
    { sync_interval_in_seconds: 30, timeout_in_seconds: 7200 },
    { interval: '30s', timeout: '7200s' },
  ),
  'git-branch': ref(git, { branch: 'main' }),
  'git-tag': ref(git, { tag: '1.10' }),
  'git-semver': ref(git, { semver: '>=1.0.0 <2.0.0' }),
  'git-commit': ref(git, { branch: 'main', commit: 'a'.repeat(40) }),
  'git-https': git(
    { https_user: 'me', https_key: LOGIN.password, https_ca_cert: CERTIFICATE },
    {},
    { ...LOGIN, 'ca.crt': CERTIFICATE },
  ),
  'git-https-base64': git(
    { https_user: 'me', https_ca_cert: btoa(CERTIFICATE) },
    {},
    { ...LOGIN, 'ca.crt': CERTIFICATE },
    { httpsKey: btoa(`${LOGIN.password}\n`) },
  ),
  'git-ssh': git(
    { url: SSH_URL, ssh_private_key: PRIVATE_KEY, ssh_known_hosts: KNOWN_HOSTS },
    { url: SSH_URL },
    SSH,
  ),
  'git-scp-base64': git(
    { url: 'git@git.example.com:apps.git', ssh_known_hosts: btoa(KNOWN_HOSTS) },
    { url: SSH_URL },
    SSH,
    { sshPrivateKey: btoa(PRIVATE_KEY) },
  ),
  'git-own-secret': git(...OWN),
  'bucket-public': bucket(
    { url: 'http://s3.example.com:9000/', region: 'eu-1', prefix: 'edge/' },
    { endpoint: 's3.example.com:9000', insecure: true, region: 'eu-1', prefix: 'edge/' },
  ),
  'bucket-keys': bucket({ access_key: 'AKID', secret_key: 'sec/ret' }, {}, KEYS),
  'bucket-base64': bucket(
    { url: 's3.example.com', insecure: true, access_key: 'AKID' },
    { insecure: true },
    KEYS,
    { bucketSecretKey: btoa('sec/ret') },
  ),
  'bucket-own-secret': bucket(...OWN),
  'blob-public': blob({}),
  'blob-key': blob({ account_key: 'a2V5' }, { accountKey: 'a2V5' }),
  'blob-sas': blob({ sas_token: '?sv=1&sig=a%2B' }, { sasKey: '?sv=1&sig=a%2B' }),
  'blob-secret': blob(
    { service_principal: { ...PRINCIPAL, client_secret: 'hush' } },
    { ...IDS, clientSecret: 'hush' },
  ),
  'blob-certificate': blob(
    {
      service_principal: {
        ...PRINCIPAL,
        client_certificate: btoa('\x30\x02pfx'),
        client_certificate_password: 'hush',
        client_certificate_send_chain: true,
      },
    },
    {
      ...IDS,
      clientCertificate: '\x30\x02pfx',
      clientCertificatePassword: 'hush',
      clientCertificateSendChain: 'true',
    },
  ),
  'blob-pem': blob(
    { service_principal: { ...PRINCIPAL, client_certificate: `${CERTIFICATE}\n${PRIVATE_KEY}` } },
    { ...IDS, clientCertificate: `${CERTIFICATE}\n${PRIVATE_KEY}`, clientCertificateSendChain: 'false' },
  ),
  'blob-identity': blob({ managed_identity: { client_id: 'client' } }, { clientId: 'client' }),
  'blob-own-secret': blob(OWN[0], undefined, OWN[1]),
  'oci-tag': ref(oci, { tag: 'v1' }),
  'oci-semver': ref(oci, { semver: '1.x' }),
  'oci-digest': ref(oci, { digest: `sha256:${'a'.repeat(64)}` }),
  'oci-layer': oci(
    { insecure: true, layer_selector: { media_type: 'application/x', operation: 'copy' } },
    { insecure: true, layerSelector: { mediaType: 'application/x', operation: 'copy' } },
  ),
  'oci-login': oci(
    { username: 'me', password: 'hush' },
    { secretRef: { name: 'it-registry-auth' } },
    {
      'it-registry-auth': {
        '.dockerconfigjson':
          '{"auths":{"registry.example.com":{"username":"me","password":"hush","auth":"bWU6aHVzaA=="}}}',
      },
    },
  ),
  'oci-tls': oci(
    {
      tls_config: {
        ca_certificate: CERTIFICATE,
        client_certificate: btoa(CERTIFICATE),
        private_key: PRIVATE_KEY,
      },
    },
    { certSecretRef: { name: 'it-tls' } },
    { 'it-tls': { 'ca.crt': CERTIFICATE, 'tls.crt': CERTIFICATE, 'tls.key': PRIVATE_KEY } },
  ),
  'oci-identity': oci(
    { use_workload_identity: true, service_account_name: 'puller' },
    { provider: 'azure', serviceAccountName: 'puller' },
  ),
  'oci-signed': oci(
    { verify: { verification_config: { 'release.pub': CERTIFICATE } } },
    { verify: { provider: 'cosign', secretRef: { name: 'it-verification' } } },
    { 'it-verification': { 'release.pub': CERTIFICATE } },
  ),
  'oci-keyless': oci(
    { verify: { match_oidc_identity: [SIGNER] } },
    { verify: { provider: 'cosign', matchOIDCIdentity: [SIGNER] } },
  ),
  'oci-own-secret': oci(...OWN),
};
