// The keys that ssh would try for a host whose spec names none.

import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { attempt } from '../../shared/base/attempt.ts';
import { isUsable } from '../../shared/spec/accepted-keys.ts';
import { sshCertificate } from '../../shared/spec/access-values.ts';
import type { Identity } from '../../shared/spec/blocks/ssh-client.ts';
import { decodeKey } from '../../shared/spec/private-key.ts';
import { certifies } from '../../shared/ssh/certificate.ts';
import { fingerprintOf } from '../../shared/ssh/host-key.ts';
import { checkKey } from '../../shared/validate/resolved.ts';
import { locate, readNamedFile } from '../connection/files.ts';
import type { HostSettings } from './config.ts';
import type { Keyring } from './unlock-keys.ts';

export const DEFAULT_KEYS = ['~/.ssh/id_rsa', '~/.ssh/id_ed25519', '~/.ssh/id_ecdsa'];
const SECURITY_KEYS = ['~/.ssh/id_ed25519_sk', '~/.ssh/id_ecdsa_sk'];
const PUBLIC_KEY = /^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp\d+) AAAA/;

export function textIfAny(file: string): string | undefined {
  return attempt(() => readNamedFile(file, '/'));
}

interface Search {
  keyring: Keyring;
  /** The spec's own. */
  passphrase?: string;
  /** False once an earlier key is usable: the host may well take that one. */
  mayAsk: boolean;
}

function identityIn(file: string, { keyring, passphrase, mayAsk }: Search): Identity {
  if (file.endsWith('_sk')) return { obstacle: 'Keelson cannot use a hardware security key.' };
  const privateKey = readNamedFile(file, '/');
  if (PUBLIC_KEY.test(privateKey)) return agentIdentity(privateKey);
  const unlocked = passphrase
    ? undefined
    : keyring.unlock(privateKey, { name: file, publicKey: textIfAny(`${file}.pub`), mayAsk });
  if (unlocked && 'agentKey' in unlocked) return { agent_key: unlocked.agentKey };
  const obstacle = checkKey({ privateKey, passphrase: unlocked?.passphrase ?? passphrase });
  return obstacle ? { obstacle } : { key: privateKey, ...unlocked };
}

function agentIdentity(publicKey: string): Identity {
  return process.env.KEELSON_URL
    ? { obstacle: 'It is in your SSH agent alone, which the home at KEELSON_URL cannot reach.' }
    : { agent_key: fingerprintOf(publicKey) };
}

/** After the key alone, which does not expire, so that repairs go on for longer. */
function withCertificates(identity: Identity, files: string[], passphrase?: string): Identity[] {
  const key = identity.key && decodeKey(identity.key, identity.passphrase ?? passphrase);
  return files.flatMap((file) => {
    const cert = sshCertificate.safeParse(textIfAny(file)).data;
    if (!cert || !isUsable(identity)) return [];
    if (!key)
      return {
        name: shortened(file),
        obstacle: 'A certificate needs its key from a file, not from an agent.',
      };
    return key instanceof Error || !certifies(cert, key) ? [] : { ...identity, name: shortened(file), cert };
  });
}

function shortened(file: string): string {
  return file.startsWith(`${homedir()}/`) ? `~${file.slice(homedir().length)}` : file;
}

/** In the order in which they are tried. One that cannot be used says why, for when the host refuses the others. */
export function findIdentities(
  { identityFiles, identitiesOnly, certificateFiles }: HostSettings,
  { keyring, passphrase }: Omit<Search, 'mayAsk'>,
): Identity[] {
  const defaults = identitiesOnly && identityFiles.length > 0 ? [] : [...DEFAULT_KEYS, ...SECURITY_KEYS];
  const files = new Set([...identityFiles, ...defaults.map((path) => locate(path, '/')).filter(existsSync)]);
  const identities: Identity[] = [];
  for (const file of files) {
    const name = shortened(file);
    try {
      const found = {
        name,
        ...identityIn(file, { keyring, passphrase, mayAsk: !identities.some(isUsable) }),
      };
      identities.push(
        found,
        ...withCertificates(found, [`${file}-cert.pub`, ...certificateFiles], passphrase),
      );
    } catch (cause) {
      identities.push({ name, obstacle: (cause as Error).message });
    }
  }
  return identities;
}

/** For a host that logs in through the agent: the keys to ask that for first. No private key is sent. */
export function findAgentIdentities({ identityFiles }: HostSettings): Identity[] {
  return [...identityFiles, ...DEFAULT_KEYS.map((path) => locate(path, '/'))].flatMap((file) => {
    const publicKey = [`${file}.pub`, file].map(textIfAny).find((text) => PUBLIC_KEY.test(text ?? ''));
    return publicKey ? { name: shortened(file), agent_key: fingerprintOf(publicKey) } : [];
  });
}
