// The keys that a host is offered, in order.

import type { ParsedKey } from 'ssh2';
import { messageOf, PermanentError } from '../base/errors.ts';
import type { Identity } from '../spec/blocks/ssh-client.ts';
import { decodeKey } from '../spec/private-key.ts';
import type { BastionSpec, Spec } from '../spec/schema.ts';
import { sshHostsOf, usesAgent } from '../spec/ssh-hosts.ts';
import { keysInAgent } from './agent.ts';
import { certifies } from './certificate.ts';
import { agentFailed } from './failures.ts';
import { fingerprintOf, formatHostKey } from './host-key.ts';
import type { Credential, Target } from './target.ts';

type Choice = Identity & Pick<Credential, 'identity'>;

/** A plan also dials nodes as they will be stored, and those that leave. Neither has a list of its own. */
function offeredTo(spec: Spec, host: BastionSpec): number[] | undefined {
  if (host.ssh_client?.identities) return host.ssh_client.identities;
  if (!spec.ssh_client?.identities || host.ssh_key || host.ssh_agent_key) return undefined;
  const twin = sshHostsOf(spec).find(
    ({ holder }) => holder.address === host.address && holder.port === host.port,
  );
  return twin ? twin.holder.ssh_client?.identities : [...spec.ssh_client.identities.keys()];
}

/** The key that the spec names for the host, or else those that the CLI found for it. */
function choicesOf(spec: Spec, host: BastionSpec): Choice[] {
  const found = offeredTo(spec, host);
  if (found) return found.map((identity) => ({ ...spec.ssh_client?.identities?.[identity], identity }));
  const { ssh_key: key, ssh_agent_key: agent_key } = host.ssh_key || host.ssh_agent_key ? host : spec;
  return [{ key }, { agent_key }];
}

function fromFile(spec: Spec, host: BastionSpec, choice: Choice, label: string): Credential[] {
  const { name, identity, cert, passphrase = host.ssh_key_passphrase ?? spec.ssh_key_passphrase } = choice;
  if (!choice.key) return [];
  const key = decodeKey(choice.key, passphrase);
  if (key instanceof Error)
    throw new PermanentError({
      host: label,
      cause: 'Its SSH key cannot be decoded.',
      remedy: 'Give it again.',
    });
  if (cert) return [{ key, name, identity, certificate: cert }];
  const certificate = host.ssh_cert ?? spec.ssh_cert;
  const alone = { key, name, identity };
  const isCertified = certificate && (identity === undefined || certifies(certificate, key));
  return isCertified ? [{ ...alone, certificate }, alone] : [alone];
}

function fingerprintOfKey(key: ParsedKey): string {
  return fingerprintOf(formatHostKey(key.getPublicSSH()));
}

/** `agent` is the socket of the owner's SSH agent, in a home that can reach one. */
export async function credentialsOf(
  spec: Spec,
  host: BastionSpec,
  label: string,
  agent: string | undefined,
): Promise<Pick<Target, 'credentials' | 'untried'>> {
  const choices = choicesOf(spec, host);
  const needsAgent = usesAgent(spec, host) || choices.some(({ agent_key }) => agent_key);
  let trouble = 'it does not hold the key';
  const inAgent = await (agent && needsAgent ? keysInAgent(agent) : Promise.resolve([])).catch(
    (error: unknown) => {
      trouble = messageOf(error);
      return [];
    },
  );

  const held = new Map(inAgent.map((key) => [fingerprintOfKey(key), key]));
  const credentials: Credential[] = [];
  const untried: string[] = [];
  for (const choice of choices) {
    const { name = 'A key', identity, agent_key: fingerprint, obstacle } = choice;
    const key = fingerprint && held.get(fingerprint);
    credentials.push(...fromFile(spec, host, choice, label));
    if (key) credentials.push({ key, agent, identity, name: choice.name });
    else if (fingerprint) untried.push(`${name} was not tried, since the SSH agent does not hold it.`);
    if (obstacle) untried.push(`${name} was not tried. ${obstacle}`);
    if (fingerprint) held.delete(fingerprint);
  }
  if (usesAgent(spec, host)) credentials.push(...[...held.values()].map((key) => ({ key, agent })));

  if (credentials.length > 0) return { credentials, untried };
  if (agent) throw agentFailed(label, trouble);
  throw new PermanentError({
    host: label,
    cause: 'It has no key but in your SSH agent, which a deployment on AWS cannot reach.',
    remedy: 'Set ssh_key_path, and ssh_key_passphrase if the key has one.',
  });
}
