// Pairs what was seen of each host with what it should hold.

import pMap from 'p-map';
import { secondsOf } from '../base/duration.ts';
import type { Fault } from '../base/errors.ts';
import type { SeenNode } from '../host/measures.ts';
import { renderHost } from '../host/render.ts';
import type { Blueprint } from '../model/generation.ts';
import type { NodeRecord } from '../model/node.ts';
import type { Observation, SeenHost } from '../model/observation.ts';
import { authorityExpiry, type ClusterKeys, UNISSUED_KEYS } from '../pki/cluster-keys.ts';
import { lifetimeMsOf, unobtainable, usableCertificates } from '../pki/node-certificates.ts';
import { withAcceptedKeys } from '../spec/accepted-keys.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { labelOf } from '../ssh/connections.ts';
import type { Candidate } from './candidate.ts';
import { asJoiner } from './etcd/membership.ts';
import type { PlanInput } from './input.ts';
import { preflight, resolveInternalAddress } from './preflight.ts';
import { whileStopped } from './restore.ts';

interface Known {
  keys?: ClusterKeys;
  records: NodeRecord[];
  /** The nodes that are to join etcd. */
  joining?: string[];
}

export function seen(observation: Observation | undefined): SeenHost | undefined {
  return observation && 'facts' in observation ? observation : undefined;
}

/** The draft with what only the hosts could tell: their addresses, and the keys that they take. */
export function withResolvedAddresses({
  draft,
  observations,
}: Pick<PlanInput, 'draft' | 'observations'>): Spec {
  const nodes = draft.nodes.map((node, index) => {
    const facts = seen(observations[index])?.facts;
    return {
      ...node,
      internal_address: (facts && resolveInternalAddress(node, facts)) ?? node.internal_address,
    };
  });
  const logins = draft.nodes.map((_, index) => seen(observations[index]));
  const bastion = logins.find((host) => host !== undefined);
  return withAcceptedKeys({ ...draft, nodes }, [...logins, bastion && { identity: bastion.bastionIdentity }]);
}

export function seenNodes({ nodes }: Spec, observations: Observation[]): SeenNode[] {
  return nodes.flatMap((node, index) => {
    const facts = seen(observations[index])?.facts;
    return facts ? { node, facts } : [];
  });
}

/** One for each node that could be inspected. */
export async function candidatesOf(
  { cluster, state, observations, repair, backup }: PlanInput,
  blueprint: Blueprint,
  { keys, records, joining = [] }: Known,
): Promise<Candidate[]> {
  const { spec, release } = blueprint;
  const isRepair = repair !== undefined;
  const recordOf = new Map(records.map((record) => [record.name, record]));
  const toCandidates = async (node: NodeSpec, index: number): Promise<Candidate[]> => {
    const host = seen(observations[index]);
    if (!host) return [];
    const name = node.hostname_override;
    const certificates = keys
      ? usableCertificates(spec, node, keys, await state.certificates(name), { isRepair })
      : {};
    const joinsEtcd = joining.includes(name);
    const found = backup ? whileStopped(host.facts) : host.facts;
    const facts = joinsEtcd ? asJoiner(found) : found;
    const input = {
      ...blueprint,
      node,
      facts,
      clusterId: cluster.id,
      keys: keys ?? UNISSUED_KEYS,
      certificates,
    };
    return [
      {
        ...host,
        spec,
        node,
        facts,
        cluster,
        keysId: keys?.id,
        release,
        record: recordOf.get(name),
        rendering: renderHost(input),
        expiries: Object.values(certificates).map(({ expiresAt }) => expiresAt),
        unobtainable: keys && unobtainable(spec, node, keys, certificates),
        joinsEtcd,
        isRestored: backup !== undefined,
        isRepair,
      },
    ];
  };
  return (await pMap(spec.nodes, toCandidates, { concurrency: 16 })).flat();
}

/** What is not kept is issued now. */
export function firstExpiry(spec: Spec, hosts: Candidate[], keys: ClusterKeys | undefined): string {
  const ofAuthority = keys
    ? authorityExpiry(keys)
    : Date.now() + secondsOf(spec.certificates.ca_lifetime) * 1000;
  const kept = hosts.flatMap(({ expiries = [] }) => expiries);
  return new Date(Math.min(Date.now() + lifetimeMsOf(spec), ofAuthority, ...kept)).toISOString();
}

export function hostFaults(observations: Observation[], hosts: Candidate[]): Fault[] {
  const unseen = observations.flatMap((observation) => ('faults' in observation ? observation.faults : []));
  const firstByBoot = new Map(hosts.toReversed().map((host) => [host.facts.bootId, host.node]));
  const found = hosts.flatMap((host) => {
    const twin = firstByBoot.get(host.facts.bootId) ?? host.node;
    const findings =
      twin === host.node
        ? preflight(host)
        : [
            {
              cause: `It is the same machine as ${labelOf(twin)}.`,
              remedy: 'List it once, with all its roles.',
            },
          ];
    return findings.map((finding) => ({ host: labelOf(host.node), ...finding }));
  });
  // A bastion that fails does so for every node, in the same words.
  return [...new Map([...unseen, ...found].map((fault) => [JSON.stringify(fault), fault])).values()];
}
