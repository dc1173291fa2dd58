// Specs that hold their secrets. Kept apart from parse.ts, because loading ssh2 would slow offline commands.

import type { StoredSecret } from '../contract/stored-secrets.ts';
import { isUsable } from '../spec/accepted-keys.ts';
import { MASK, privateKeyComplaint } from '../spec/access-values.ts';
import { kindOfInclude } from '../spec/blocks/addons.ts';
import { decodeKey } from '../spec/private-key.ts';
import { childPath, error, type Finding, unused, type WasRejected } from '../spec/problem.ts';
import type { Spec } from '../spec/schema.ts';
import { mapMarked, mapSecrets } from '../spec/secrets.ts';
import { type KeyHolder, keyHoldersOf, sshHostsOf, usesAgent } from '../spec/ssh-hosts.ts';
import { checkSuppliedKeys } from './checks/certificates.ts';
import { checkResolvedConnection } from './checks/connection.ts';
import { type ParsedSpec, parseSpecAndSecrets } from './parse.ts';

export interface SshIdentity {
  privateKey: string;
  passphrase?: string;
}

/** The host's own key, or else the top-level one; and likewise the passphrase. */
export function sshIdentityOf(spec: Spec, host: KeyHolder): SshIdentity {
  const privateKey = host.ssh_key ?? spec.ssh_key;
  if (privateKey === undefined) throw new Error('The spec has no SSH key for this host. Set ssh_key.');
  const passphrase = host.ssh_key_passphrase ?? spec.ssh_key_passphrase;
  return passphrase === undefined ? { privateKey } : { privateKey, passphrase };
}

export const ENCRYPTED =
  "The key is encrypted. Load it with 'ssh-add', or give its passphrase in ssh_key_passphrase, as in {env: NAME}.";

function decodingComplaint({ privateKey, passphrase }: SshIdentity): string | undefined {
  if (/BEGIN (ENCRYPTED )?PRIVATE KEY/.test(privateKey)) {
    return 'The key is in PKCS#8 format. Convert a copy to OpenSSH format with "ssh-keygen -p -f FILE".';
  }
  const key = decodeKey(privateKey, passphrase);
  if (!(key instanceof Error)) return undefined;
  // The library's message is only classified, since it may quote the key.
  if (/passphrase/i.test(key.message)) {
    return passphrase === undefined ? ENCRYPTED : 'ssh_key_passphrase does not decrypt the key.';
  }
  return 'The key cannot be decoded. It must be a whole RSA, ECDSA or Ed25519 key, with its line breaks.';
}

/** What is wrong with a key, or nothing. */
export function checkKey(identity: SshIdentity): string | undefined {
  if (identity.privateKey === MASK || identity.passphrase === MASK) return undefined;
  return privateKeyComplaint(identity.privateKey) ?? decodingComplaint(identity);
}

/** Catches the output of `validate --json` being used as a spec. */
export function checkUnmasked(spec: Spec, unread: ParsedSpec['storedSecrets']): Finding[] {
  const paths = new Set<string>();
  const note = (text: string, path: string): string => {
    if (text === MASK && !unread.has(path)) paths.add(path);
    return text;
  };
  mapMarked(spec, 'referable', note);
  mapSecrets(spec, note);
  const formsFor = (path: string): string =>
    /\.extra_env\[/.test(path) ? 'NAME: {file: PATH} or NAME: {env: OTHER}' : '{file: PATH} or {env: NAME}';
  return [...paths].map((path) =>
    error(path, `This is the mask that hides a secret. Give the real value, or ${formsFor(path)}.`),
  );
}

function* checkNoPaths(spec: Spec): Generator<Finding> {
  if (spec.nodes.length === 0) return;
  for (const [index, entry] of (spec.addons_include ?? []).entries()) {
    if (kindOfInclude(entry) === 'path')
      yield error(
        `addons_include[${index}]`,
        'The server reads no files. Send a URL, or the manifest itself.',
      );
  }
  if ((spec.ssh_config_path ?? 'none') !== 'none')
    yield error('ssh_config_path', 'The server reads no files. Leave it out.');
  delete spec.ssh_config_path;
  if (spec.dind) yield error('dind', "Only 'keelson up' starts local machines.");
  if (spec.custom_certs)
    yield error('custom_certs', 'The server reads no files. Send certificates.ca_certificate and ca_key.');
  for (const { path, holder } of keyHoldersOf(spec)) {
    if (holder.ssh_cert_path && !holder.ssh_cert)
      yield unused(childPath(path, 'ssh_cert_path'), 'the server reads no files. Send ssh_cert');
    delete holder.ssh_cert_path;
  }
}

function* checkOfferedKeys(spec: Spec): Generator<Finding> {
  const identities = spec.ssh_client?.identities ?? [];
  for (const { path, holder } of sshHostsOf(spec)) {
    const offered = holder.ssh_client?.identities?.map((place) => identities[place]);
    if (!offered) continue;
    const complaints = offered.map((identity) => {
      if (!identity) return 'Names a position that the top-level ssh_client.identities does not have.';
      const { key, passphrase = holder.ssh_key_passphrase ?? spec.ssh_key_passphrase } = identity;
      return key && checkKey({ privateKey: key, passphrase });
    });
    if (!offered.some(isUsable)) complaints.push('None of these has a key.');
    if (holder.ssh_key ?? holder.ssh_agent_key)
      complaints.push('The host has a key of its own too. Keep one.');
    const complaint = complaints.find(Boolean);
    if (complaint) yield error(`${path}.ssh_client.identities`, complaint);
  }
}

function* checkResolved(
  spec: Spec,
  wasRejected: WasRejected,
  storedSecrets: ParsedSpec['storedSecrets'],
): Generator<Finding> {
  yield* checkUnmasked(spec, storedSecrets);
  yield* checkSuppliedKeys(spec, wasRejected);
  yield* checkNoPaths(spec);
  yield* checkOfferedKeys(spec);
  if (spec.connection)
    yield* checkResolvedConnection(spec.connection).filter(({ path }) => !wasRejected(path));
  if (spec.site && (spec.connection?.proxy_url || /^http:/i.test(spec.connection?.host ?? '')))
    yield error(
      'site',
      'A connector carries only TLS, straight to the API server. The connection needs https://, and no proxy.',
    );
  const isReported = (path: string, holder: KeyHolder): boolean =>
    holder.ssh_key === undefined &&
    (holder.ssh_key_path !== undefined || wasRejected(childPath(path, 'ssh_key')));

  const findings = new Map<string, string>();
  for (const { path, holder } of spec.nodes.length > 0 ? sshHostsOf(spec) : []) {
    if (isReported(path, holder) || (!holder.ssh_key && isReported('', spec))) continue;
    if (holder.ssh_client?.identities || (holder.ssh_agent_key && !holder.ssh_key)) continue;
    const hasKey = Boolean(holder.ssh_key ?? spec.ssh_key);
    if (!hasKey && (usesAgent(spec, holder) || spec.ssh_agent_key)) continue;
    const complaint = hasKey
      ? checkKey(sshIdentityOf(spec, holder))
      : 'An SSH key is required, at the top level or on every host.';
    if (complaint) findings.set(childPath(holder.ssh_key ? path : '', 'ssh_key'), complaint);
  }
  for (const [path, message] of findings) yield error(path, message);

  for (const { path, holder } of keyHoldersOf(spec)) {
    if (holder.ssh_key_path !== undefined && holder.ssh_key === undefined) {
      yield error(
        childPath(path, 'ssh_key_path'),
        'The server reads no files. Send the key itself in ssh_key.',
      );
    }
    delete holder.ssh_key_path;
  }
}

export function refuseReference(): never {
  throw new Error('The server resolves no references. Send the value itself.');
}

function hasNoStore(): never {
  throw new Error(
    'Only a home on AWS reads Secrets Manager and Parameter Store. Use {env: NAME} or {file: PATH}.',
  );
}

/** Checks a spec that arrived in a request. It has no lines, so every problem is on line 1. */
export function parseResolvedSpec(
  document: unknown,
  readSecret: (secret: StoredSecret) => string = hasNoStore,
): ParsedSpec {
  let text: string;
  try {
    text = JSON.stringify(document) ?? '';
  } catch {
    return {
      ok: false,
      storedSecrets: new Map(),
      secretPaths: [],
      problems: [{ ...error('', 'The spec is nested too deeply, or is not JSON.'), line: 1 }],
    };
  }
  return parseSpecAndSecrets(text, {
    resolveReference: (reference) => ('store' in reference ? readSecret(reference) : refuseReference()),
    isRequest: true,
    unsetVersion: 'stored',
    finish: checkResolved,
  });
}
