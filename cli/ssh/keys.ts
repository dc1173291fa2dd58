// Puts into a spec the SSH keys that it names, or else those that ssh would try.

import { adoptIdentities, isUsable } from '../../shared/spec/accepted-keys.ts';
import type { Identity } from '../../shared/spec/blocks/ssh-client.ts';
import { childPath, error, type Finding, type WasRejected, warning } from '../../shared/spec/problem.ts';
import type { Spec } from '../../shared/spec/schema.ts';
import {
  type KeyHolder,
  keyHoldersOf,
  type PlacedHost,
  sshHostsOf,
  usesAgent,
} from '../../shared/spec/ssh-hosts.ts';
import { checkKey } from '../../shared/validate/resolved.ts';
import { locate, readNamedFile } from '../connection/files.ts';
import type { HostSettings } from './config.ts';
import { DEFAULT_KEYS, findAgentIdentities, findIdentities, textIfAny } from './identities.ts';
import type { Keyring } from './unlock-keys.ts';

const AGENT_SIGNS = 'The key is encrypted, so your SSH agent signs. Scheduled repairs need that agent too.';
const NO_KEY = `No SSH key is given, and none of ${DEFAULT_KEYS.join(', ')} exists. Set ssh_key_path, or ssh_agent_auth.`;

interface Sources {
  directory: string;
  keyring: Keyring;
  /** By each host's path in the spec. */
  settings: Map<string, HostSettings>;
}

/** Only the server can find out which key a host takes, since the hosts may be out of this machine's reach. */
function* offerKeys(spec: Spec, hosts: PlacedHost[], { keyring, settings }: Sources): Generator<Finding> {
  const identities: Identity[] = [];
  const places = new Map<string, number>();
  const placeOf = (identity: Identity): number => {
    const id = JSON.stringify(identity);
    places.set(id, places.get(id) ?? identities.push(identity) - 1);
    return places.get(id) ?? 0;
  };
  const findings = new Map<string, Finding>();
  const report = (finding: Finding): unknown => findings.set(finding.message, finding);
  const settled = new Map<PlacedHost['holder'], Identity | undefined>();

  for (const { path, holder } of hosts) {
    const own = settings.get(path);
    if (!own) continue;
    const isAgentAsked = usesAgent(spec, holder);
    const passphrase = holder.ssh_key_passphrase ?? spec.ssh_key_passphrase;
    const found = isAgentAsked ? findAgentIdentities(own) : findIdentities(own, { keyring, passphrase });
    const [first] = found;
    if (!isAgentAsked) {
      const usable = found.find(isUsable);
      if (!usable) report(error('ssh_key_path', first ? `${first.name}: ${first.obstacle}` : NO_KEY));
      else if (usable.agent_key) report(warning('ssh_key_path', `${usable.name}: ${AGENT_SIGNS}`));
    }
    if (found.length === 1 && !isAgentAsked) settled.set(holder, first);
    else if (first) holder.ssh_client = { ...holder.ssh_client, identities: found.map(placeOf) };
  }
  if (identities.length > 0) spec.ssh_client = { ...spec.ssh_client, identities };
  adoptIdentities(spec, settled);
  yield* findings.values();
}

/** Replaces each ssh_key_path with the key that it names, and checks that every key in use can be decoded. */
export function* loadKeys(spec: Spec, wasRejected: WasRejected, sources: Sources): Generator<Finding> {
  const { directory, keyring } = sources;
  const isRejected = (path: string): boolean =>
    ['ssh_key', 'ssh_key_path', 'ssh_key_passphrase'].some((field) => wasRejected(childPath(path, field)));
  const namesKey = (holder: KeyHolder): boolean =>
    Boolean(holder.ssh_key ?? holder.ssh_key_path ?? holder.ssh_agent_key);

  function* load(path: string, holder: KeyHolder, users: KeyHolder[]): Generator<Finding> {
    const file = holder.ssh_key ? undefined : holder.ssh_key_path;
    const field = childPath(path, file ? 'ssh_key_path' : 'ssh_key');
    const isAgentAsked = users.every((user) => usesAgent(spec, user));
    try {
      if (file) holder.ssh_key = readNamedFile(file, directory);
    } catch (cause) {
      // RKE writes a path beside ssh_agent_auth, and does not read it.
      yield (isAgentAsked ? warning : error)(field, (cause as Error).message);
    }
    const privateKey = holder.ssh_key;
    if (!privateKey || wasRejected('ssh_key_passphrase')) return;
    const hasPassphrase = spec.ssh_key_passphrase || users.some((user) => user.ssh_key_passphrase);
    const name = file ? locate(file, directory) : field;
    const publicKey = file && textIfAny(`${name}.pub`);
    const unlocked = hasPassphrase
      ? undefined
      : keyring.unlock(privateKey, { name, publicKey, isAgentAsked, mayAsk: true });
    if (unlocked && 'agentKey' in unlocked) {
      delete holder.ssh_key;
      if (unlocked.agentKey) holder.ssh_agent_key = unlocked.agentKey;
      if (!isAgentAsked) yield warning(field, AGENT_SIGNS);
      return;
    }
    if (unlocked) for (const user of users) user.ssh_key_passphrase = unlocked.passphrase;
    const complaint = users
      .map((user) => checkKey({ privateKey, passphrase: user.ssh_key_passphrase ?? spec.ssh_key_passphrase }))
      .find(Boolean);
    if (complaint) yield error(field, file ? `${name}: ${complaint}` : complaint);
  }

  const hosts = sshHostsOf(spec);
  const usable = hosts.filter(({ path }) => !isRejected(path));
  const inheritors = usable.filter(({ holder }) => !namesKey(holder));
  for (const { path, holder } of usable) if (namesKey(holder)) yield* load(path, holder, [holder]);

  if (inheritors.length > 0 && !isRejected('')) {
    const holders = inheritors.map(({ holder }) => holder);
    yield* namesKey(spec) ? load('', spec, holders) : offerKeys(spec, inheritors, sources);
  } else if (inheritors.length === 0 && (spec.ssh_key ?? spec.ssh_key_path)) {
    const isRepeated = hosts.some(({ holder }) =>
      spec.ssh_key ? holder.ssh_key === spec.ssh_key : holder.ssh_key_path === spec.ssh_key_path,
    );
    const field = spec.ssh_key ? 'ssh_key' : 'ssh_key_path';
    if (!isRepeated) yield warning(field, 'Has no effect, since every host has a key of its own.');
  }
  for (const { holder } of keyHoldersOf(spec)) delete holder.ssh_key_path;
}

/** RKE's files repeat one path on every node; a copy of the key for each would outgrow the size limit. */
export function shareRepeatedKey(spec: Spec): void {
  const hosts = sshHostsOf(spec).map(({ holder }) => holder);
  const keys = hosts.flatMap((host) => host.ssh_key ?? []);
  const repeated = keys.find((key, index) => keys.indexOf(key) < index);
  if (repeated && keys.length === hosts.length) spec.ssh_key = repeated;
  for (const host of hosts) if (host.ssh_key === spec.ssh_key) delete host.ssh_key;
}
