// Of the keys that a spec offers, only the one that each host accepted is kept.

import type { Identity } from './blocks/ssh-client.ts';
import type { BastionSpec, Spec } from './schema.ts';
import { sshHostsOf } from './ssh-hosts.ts';

export function isUsable(identity: Identity | undefined): boolean {
  return Boolean(identity?.key ?? identity?.agent_key);
}

/** Makes each identity its host's own key, as if the spec had named it. It changes the spec. */
export function adoptIdentities(spec: Spec, chosen: Map<BastionSpec, Identity | undefined>): void {
  for (const [host, { key, passphrase, cert, agent_key } = {}] of chosen) {
    delete host.ssh_client?.identities;
    if (key) host.ssh_key = key;
    if (passphrase) host.ssh_key_passphrase = passphrase;
    if (cert) host.ssh_cert = cert;
    if (agent_key) host.ssh_agent_key = agent_key;
  }
  // A host with no key of its own would take one from the top level.
  const hosts = sshHostsOf(spec).map(({ holder }) => holder);
  if (spec.ssh_key || spec.ssh_agent_key || !hosts.every((host) => host.ssh_key ?? host.ssh_agent_key))
    return;
  const shared = [...chosen.values()].find((identity) => identity?.key)?.key;
  if (!shared) return;
  spec.ssh_key = shared;
  for (const host of hosts) if (host.ssh_key === shared) delete host.ssh_key;
}

/** What a host that was reached logged in with. Any key of the agent's has no place among the identities. */
export type Login = { identity?: number } | undefined;

/** The spec as it is stored. `logins` has an entry for each node, and then one for the bastion. */
export function withAcceptedKeys(draft: Spec, logins: Login[]): Spec {
  if (!draft.ssh_client && sshHostsOf(draft).every(({ holder }) => !holder.ssh_client)) return draft;
  const { ssh_client: { identities = [] } = {}, ...spec } = structuredClone(draft);
  const accepted = new Set(logins.map((login) => login?.identity));
  const chosen = new Map<BastionSpec, Identity | undefined>();
  for (const [index, { holder }] of sshHostsOf(spec).entries()) {
    const offered = holder.ssh_client?.identities?.filter((place) => isUsable(identities[place]));
    delete holder.ssh_client;
    if (!offered) continue;
    // A host that is down most likely takes what the others do.
    const { identity } = logins[index] ?? {
      identity: offered.find((place) => accepted.has(place)) ?? offered[0],
    };
    chosen.set(holder, identity === undefined ? undefined : identities[identity]);
  }
  adoptIdentities(spec, chosen);
  return spec;
}
