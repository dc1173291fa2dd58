// Puts into a spec the manifests and certificates that it names by their paths.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseManifest } from '../../shared/parts/manifests/parse.ts';
import { MASK, sshCertificate } from '../../shared/spec/access-values.ts';
import { kindOfInclude } from '../../shared/spec/blocks/addons.ts';
import { describeDocumentError } from '../../shared/spec/kube-yaml.ts';
import { childPath, error, type Finding, unused, warning } from '../../shared/spec/problem.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { type KeyHolder, keyHoldersOf } from '../../shared/spec/ssh-hosts.ts';
import { DocumentError } from '../../shared/spec/syntax.ts';
import { locate, readNamedFile } from '../connection/files.ts';

export function* loadIncludes(
  { addons_include: includes = [] }: Spec,
  directory: string,
): Generator<Finding> {
  for (const [index, entry] of includes.entries()) {
    if (kindOfInclude(entry) !== 'path' || entry === MASK) continue;
    try {
      const text = readNamedFile(entry, directory);
      parseManifest(text);
      includes[index] = text;
    } catch (cause) {
      const message =
        cause instanceof DocumentError
          ? `${entry}: ${describeDocumentError(cause)}`
          : (cause as Error).message;
      yield error(`addons_include[${index}]`, message);
    }
  }
}

/** A host may well take the key alone, so a certificate that cannot be used is only a warning. */
export function* loadSshCertificates(spec: Spec, directory: string): Generator<Finding> {
  const isKeyOffered = spec.ssh_client?.identities?.some(({ key }) => key);
  const hasKeyFile = (host: KeyHolder): boolean => Boolean(host.ssh_key ?? isKeyOffered);
  for (const { path, holder } of keyHoldersOf(spec)) {
    const file = holder.ssh_cert ? undefined : holder.ssh_cert_path;
    delete holder.ssh_cert_path;
    const field = childPath(path, file ? 'ssh_cert_path' : 'ssh_cert');
    const users = path === '' ? spec.nodes : [holder];
    if ((file || holder.ssh_cert) && !spec.ssh_key && users.every((user) => !hasKeyFile(user)))
      yield unused(field, 'a certificate needs its key from a file, not from an agent');
    if (!file) continue;
    try {
      const { data, error: failure } = sshCertificate.safeParse(readNamedFile(file, directory));
      if (data) holder.ssh_cert = data;
      else yield warning(field, `${file} is not used. ${failure?.issues[0]?.message}`);
    } catch (cause) {
      yield warning(field, (cause as Error).message);
    }
  }
}

/** RKE's `cert_dir`. Keelson takes its CA, and issues each node certificates of its own. */
export function* loadCustomCertificates(spec: Spec, directory: string): Generator<Finding> {
  const { custom_certs: isAsked, cert_dir: folder = 'cluster_certs' } = spec;
  delete spec.custom_certs;
  delete spec.cert_dir;
  if (!isAsked) return;
  const read = (name: string): string => readNamedFile(join(folder, name), directory);
  const signingKey = 'kube-service-account-token-key.pem';
  try {
    spec.certificates.ca_certificate ??= read('kube-ca.pem');
    spec.certificates.ca_key ??= read('kube-ca-key.pem');
    if (existsSync(locate(join(folder, signingKey), directory)))
      spec.certificates.service_account_key ??= read(signingKey);
  } catch (cause) {
    delete spec.certificates.ca_certificate;
    const advice =
      'Keelson issues and renews certificates itself, and needs a CA with its key. An intermediate will do.';
    yield error('custom_certs', `${(cause as Error).message} ${advice}`);
  }
}
