// Puts into a spec the host keys that the user's known_hosts trusts or revokes.

import { createHmac } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { error, type Finding, warning } from '../../shared/spec/problem.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import { sshHostsOf } from '../../shared/spec/ssh-hosts.ts';
import { fingerprintOf } from '../../shared/ssh/host-key.ts';
import { cannotRead } from '../connection/files.ts';
import type { HostSettings } from './config.ts';

const KEY = String.raw`(?<type>ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)[ \t]+(?<key>AAAA\S+)`;
const ENTRY = new RegExp(String.raw`^[ \t]*(?:@(?<marker>\S+)[ \t]+)?(?<hosts>[^\s#@]\S*)[ \t]+${KEY}`, 'gm');

export interface KnownHost {
  /** `revoked` or `cert-authority`. */
  marker?: string;
  fingerprint: string;
  matches(name: string): boolean;
}

function matcherOf(hosts: string): KnownHost['matches'] {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(hosts) ?? [];
  if (salt)
    return (name) => createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const patterns = hosts.split(',').map((pattern) => {
    const source = pattern
      .replace(/^!/, '')
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replace(/\*+/g, '.*');
    return { isNegated: pattern.startsWith('!'), expression: new RegExp(`^${source}$`, 'i') };
  });
  return (name) => {
    const matching = patterns.filter(({ expression }) => expression.test(name));
    return matching.length > 0 && matching.every(({ isNegated }) => !isNegated);
  };
}

/** Like ssh, it passes over the lines that it does not understand. */
export function parseKnownHosts(text: string): KnownHost[] {
  return [...text.matchAll(ENTRY)].map(({ groups: { marker, hosts = '', type, key } = {} }) => ({
    marker,
    fingerprint: fingerprintOf(`${type} ${key}`),
    matches: matcherOf(hosts),
  }));
}

function read(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch (cause) {
    throw new Error(cannotRead(file, cause));
  }
}

function lookUp(entries: KnownHost[], { address, port, hostKeyAlias, checksHostKey }: HostSettings) {
  const bare = (hostKeyAlias ?? address).toLowerCase();
  const named = (name: string): KnownHost[] => entries.filter(({ matches }) => matches(name));
  const withoutPort = named(bare);
  const exact = port === 22 || hostKeyAlias ? withoutPort : named(`[${bare}]:${port}`);
  const marked = (list: KnownHost[], wanted?: string): string[] => [
    ...new Set(list.filter(({ marker }) => marker === wanted).map(({ fingerprint }) => fingerprint)),
  ];
  // A key that is listed without the port may be another machine's, so ssh accepts it, and does not expect it.
  const isBareEnough = checksHostKey === 'always' && marked(exact).length === 0;
  return {
    known: checksHostKey === 'never' ? [] : marked(isBareEnough ? withoutPort : exact),
    revoked: marked([...exact, ...withoutPort], 'revoked'),
    hasAuthority: marked([...exact, ...withoutPort], 'cert-authority').length > 0,
  };
}

export function* loadKnownHosts(spec: Spec, settingsByPath: Map<string, HostSettings>): Generator<Finding> {
  const all = [...settingsByPath.values()];
  const revoked = new Set<string>();
  const entriesByFile = new Map<string, KnownHost[]>();
  for (const file of new Set(all.flatMap(({ knownHostsFiles }) => knownHostsFiles))) {
    try {
      if (existsSync(file)) entriesByFile.set(file, parseKnownHosts(read(file)));
    } catch (cause) {
      yield warning('nodes', `${(cause as Error).message} Its host keys are not used.`);
    }
  }
  for (const file of new Set(all.flatMap(({ revokedKeysFile }) => revokedKeysFile ?? []))) {
    try {
      const text = read(file);
      if (text.startsWith('SSHKRL'))
        yield warning('nodes', `RevokedHostKeys is not honoured: ${file} is binary, and not a list of keys.`);
      for (const [line] of text.matchAll(new RegExp(`(?<=^[ \t]*)${KEY}`, 'gm')))
        revoked.add(fingerprintOf(line));
    } catch (cause) {
      yield error('nodes', `RevokedHostKeys: ${(cause as Error).message}`);
    }
  }

  const certifiedOnly: string[] = [];
  for (const { path, holder } of sshHostsOf(spec)) {
    const settings = settingsByPath.get(path);
    if (!settings) continue;
    const entries = settings.knownHostsFiles.flatMap((file) => entriesByFile.get(file) ?? []);
    const { known, hasAuthority, ...found } = lookUp(entries, settings);
    for (const key of found.revoked) revoked.add(key);
    if (holder.host_key) continue;
    if (known.length > 0) holder.ssh_client = { ...holder.ssh_client, known_host_keys: known };
    else if (settings.checksHostKey === 'always')
      holder.ssh_client = { ...holder.ssh_client, strict_host_key_checking: true };
    if (hasAuthority && known.length === 0) certifiedOnly.push(path);
  }
  if (revoked.size > 0) spec.ssh_client = { ...spec.ssh_client, revoked_host_keys: [...revoked] };
  if (certifiedOnly[0]) {
    yield warning(
      `${certifiedOnly[0]}.address`,
      'The @cert-authority in your known_hosts is not honoured, since Keelson does not read host certificates. Give each host that it covers a host_key, or its key is unchecked on first contact.',
    );
  }
}
