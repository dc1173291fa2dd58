import { isUtf8 } from 'node:buffer';
import { MASK } from '../../../spec/access-values.ts';
import type { FluxConfiguration } from '../../../spec/blocks/flux.ts';
import {
  type AzureBlob,
  type Bucket,
  type GitRepository,
  type OciRepository,
  SOURCE_KINDS,
} from '../../../spec/blocks/flux-source.ts';
import { isSshUrl, PRIVATE_KEY } from '../../../spec/blocks/flux-values.ts';
import { error, type Finding, warning } from '../../../spec/problem.ts';
import { CREDENTIAL_SETTINGS, sourceFieldsOf, withCredentialsInPlace } from '../render-source.ts';
import { decoded } from '../secrets.ts';
import type { Block } from './fields.ts';

export const REPLACED =
  'Cannot be combined with "local_auth_ref", whose Secret holds all the credentials. Keep one.';
export const IN_THE_CLEAR = 'The credentials are sent unencrypted. Use https://.';

function* checkGit(git: Block<GitRepository>): Generator<Finding> {
  const { url, repository_ref: ref } = git.fields;
  const reference = git.child('repository_ref', ref);
  // A branch beside a commit says where to look for it.
  yield* reference.atMostOne(ref.commit ? 'commit' : 'branch', 'tag', 'semver');

  const forHttp = ['https_user', 'https_key', 'https_ca_cert'] as const;
  const forSsh = ['ssh_private_key', 'ssh_known_hosts'] as const;
  if (git.has('local_auth_ref')) return yield* git.refuse([...forHttp, ...forSsh], REPLACED);
  if (url === '') return;
  if (isSshUrl(url)) {
    yield* git.refuse([...forHttp], 'It is for an HTTP(S) URL, and this one is SSH.');
    if (git.has('ssh_known_hosts')) return;
    const advice = 'Run "ssh-keyscan HOST", check the keys, and give its output here.';
    return yield error(git.pathOf('ssh_known_hosts'), `Flux needs the server's host keys. ${advice}`);
  }
  yield* git.refuse([...forSsh], 'It is for an SSH URL, and this one is HTTP(S).');
  yield* git.together('https_user', 'https_key');
  if (url.startsWith('http://')) {
    yield* git.unused(['https_ca_cert'], 'the URL is not https://');
    if (git.has('https_key')) yield warning(git.pathOf('url'), IN_THE_CLEAR);
  }
}

function* checkBucket(bucket: Block<Bucket>): Generator<Finding> {
  const { url, insecure } = bucket.fields;
  if (bucket.has('local_auth_ref')) yield* bucket.refuse(['access_key', 'secret_key'], REPLACED);
  else yield* bucket.together('access_key', 'secret_key');
  if (insecure !== undefined && url.startsWith(insecure ? 'https://' : 'http://')) {
    yield error(bucket.pathOf('insecure'), 'It means plain HTTP, and contradicts the URL. Leave it out.');
  }
}

function* checkBlob(blob: Block<AzureBlob>): Generator<Finding> {
  yield* blob.atMostOne(
    'local_auth_ref',
    'account_key',
    'sas_token',
    'service_principal',
    'managed_identity',
  );
  if (blob.fields.url.startsWith('http://') && blob.has('sas_token'))
    yield warning(blob.pathOf('url'), IN_THE_CLEAR);
  if (!blob.fields.service_principal) return;
  const principal = blob.child('service_principal', blob.fields.service_principal);
  yield* principal.atMostOne('client_secret', 'client_certificate');
  if (principal.has('client_certificate')) return;
  if (!principal.has('client_secret'))
    yield error(principal.path, 'Give "client_secret" or "client_certificate".');
  yield* principal.unused(
    ['client_certificate_password', 'client_certificate_send_chain'],
    'there is no client_certificate',
  );
}

function* checkOci(oci: Block<OciRepository>): Generator<Finding> {
  const { repository_ref: ref, tls_config: tls, verify } = oci.fields;
  yield* oci.child('repository_ref', ref).atMostOne('tag', 'semver', 'digest');
  yield* oci.atMostOne('local_auth_ref', 'username', 'use_workload_identity');
  yield* oci.together('username', 'password');
  if (oci.has('insecure') && oci.has('password'))
    yield warning(oci.pathOf('insecure'), 'The credentials may be sent unencrypted.');
  if (tls) yield* oci.child('tls_config', tls).together('client_certificate', 'private_key');
  if (!verify) return;
  const keys = Object.keys(verify.verification_config);
  const path = oci.pathOf('verify.verification_config');
  if (verify.provider === 'notation') {
    if (!keys.includes('trustpolicy.json'))
      yield error(path, 'Notation needs "trustpolicy.json", and certificates that end in .crt or .pem.');
  } else if (keys.some((key) => !key.endsWith('.pub'))) {
    yield error(path, 'Cosign reads only the keys whose names end in .pub.');
  } else if (keys.length + verify.match_oidc_identity.length === 0) {
    yield warning(oci.pathOf('verify'), "Without a key or match_oidc_identity, anyone's signature passes.");
  }
  if (keys.length > 0 && verify.match_oidc_identity.length > 0) {
    yield warning(
      oci.pathOf('verify.match_oidc_identity'),
      'Has no effect, since verification_config is set.',
    );
  }
}

function* checkCredentialSettings(configuration: Block<FluxConfiguration>): Generator<Finding> {
  for (const [key, [block, field]] of Object.entries(CREDENTIAL_SETTINGS)) {
    const value = configuration.fields.configuration_protected_settings[key];
    const source = configuration.fields[block];
    const path = configuration.pathOf(`configuration_protected_settings.${key}`);
    if (value === undefined) continue;
    if (!source) yield warning(path, `It is no credential here, since the source is not "${block}".`);
    else if (Reflect.get(source, field) !== undefined)
      yield error(path, `${block}.${field} says the same. Keep one.`);
    else if (value === MASK) continue;
    else if (value === '' || !isUtf8(Buffer.from(value, 'base64')))
      yield error(path, `Must be text in base64. Plain text goes in ${block}.${field}.`);
    else if (key === 'sshPrivateKey' && !PRIVATE_KEY.test(decoded(value)))
      yield error(path, 'Must be a private key in PEM, in base64.');
  }
}

export function* checkSource(configuration: Block<FluxConfiguration>): Generator<Finding> {
  const [field] = sourceFieldsOf(configuration.fields);
  if (!field)
    return yield error(configuration.path, `Give one source: ${Object.keys(SOURCE_KINDS).join(', ')}.`);
  yield* configuration.atMostOne('git_repository', 'bucket', 'azure_blob', 'oci_repository');
  const { source_kind: kind } = configuration.fields;
  if (kind && kind !== SOURCE_KINDS[field]) {
    yield error(
      configuration.pathOf('source_kind'),
      `The source is "${field}", whose kind is ${SOURCE_KINDS[field]}.`,
    );
  }
  yield* checkCredentialSettings(configuration);

  const {
    git_repository: git,
    bucket,
    azure_blob: blob,
    oci_repository: oci,
  } = withCredentialsInPlace(configuration.fields);
  if (git) yield* checkGit(configuration.child('git_repository', git));
  if (bucket) yield* checkBucket(configuration.child('bucket', bucket));
  if (blob) yield* checkBlob(configuration.child('azure_blob', blob));
  if (oci) yield* checkOci(configuration.child('oci_repository', oci));
}
