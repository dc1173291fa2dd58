// Which members etcd gains and loses, from the nodes' records and what their hosts hold.

import { type Fault, PermanentError } from '../../base/errors.ts';
import type { MembershipChange } from '../../contract/plan.ts';
import { etcdMembers, initialCluster } from '../../host/components/etcd.ts';
import type { EtcdOrigin } from '../../model/etcd.ts';
import type { Generation } from '../../model/generation.ts';
import type { NodeRecord } from '../../model/node.ts';
import { type Facts, hasLostEtcdData } from '../../model/observation.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { labelOf } from '../../ssh/connections.ts';

export interface Membership {
  origin?: EtcdOrigin;
  joining: string[];
  /** Members whose data is gone or damaged. Each is removed, and then joins afresh. */
  replaced: string[];
  leaving: string[];
  /** The members that stay, and have their data. */
  staying: NodeSpec[];
}

export interface MembershipInput {
  spec: Spec;
  previous: Generation | undefined;
  records: NodeRecord[];
  factsOf(node: NodeSpec): Facts | undefined;
}

function nameOf(node: NodeSpec): string {
  return node.hostname_override;
}

const NEVER_SERVED: Fault = {
  cause: "etcd's members cannot change while it has data and has never served.",
  remedy: 'Finish building the cluster with the members that it had, or destroy it.',
};

function staleData(node: NodeSpec): Fault {
  return {
    host: labelOf(node),
    cause: 'It is to join etcd, and /var/lib/etcd/member already holds data.',
    remedy: 'Move that folder away.',
  };
}

export function planMembership({ spec, previous, records, factsOf }: MembershipInput): Membership {
  const recordOf = (node: NodeSpec): NodeRecord | undefined =>
    records.find(({ name }) => name === nameOf(node));
  const hasData = (node: NodeSpec): boolean | undefined => factsOf(node)?.has.includes('etcdData');
  const members = etcdMembers(spec);
  const served = members.filter((node) => recordOf(node)?.etcdJoined);
  const staying = served.filter((node) => {
    const facts = factsOf(node);
    return !facts || !hasLostEtcdData(facts);
  });
  const newcomers = members.filter((node) => !recordOf(node)?.etcdListed);
  const leaving = records
    .filter(({ etcdListed }) => etcdListed)
    .map(({ name }) => name)
    .filter((name) => !members.map(nameOf).includes(name));

  const unchanged = { origin: previous?.etcd, joining: [], replaced: [], leaving: [], staying };
  if (!previous) return unchanged;
  if (!records.some((record) => record.etcdJoined)) {
    if (newcomers.length + leaving.length > 0 && spec.nodes.some(hasData))
      throw new PermanentError(NEVER_SERVED);
    return unchanged;
  }
  if (newcomers.some(hasData)) throw new PermanentError(newcomers.filter(hasData).map(staleData));

  // With no member left to copy from, preflight refuses the host instead.
  const replaced = staying.length > 0 ? served.filter((node) => !staying.includes(node)) : [];
  // A restore that was given up may have left a founder that never started, and that must not found anything now.
  const unserved = previous.etcd ? members.filter((node) => !served.includes(node)) : newcomers;
  const fresh = [...unserved, ...replaced].map(nameOf);
  if (fresh.length + leaving.length === 0 && !previous.etcd) return unchanged;
  const joiners = [...new Set([...(previous.etcd?.joiners ?? []), ...fresh])];
  const isWaiting = (node: NodeSpec): boolean => !recordOf(node)?.etcdJoined || replaced.includes(node);
  return {
    origin: { founding: previous.etcd?.founding ?? initialCluster(previous.spec), joiners },
    joining: members
      .filter(isWaiting)
      .map(nameOf)
      .filter((name) => joiners.includes(name)),
    replaced: replaced.map(nameOf),
    leaving,
    staying,
  };
}

/** What erases a member's data, and is not confirmed as the removal of its node already. */
export function membershipPrunes({ lost, leaving }: MembershipChange, removals: string[]): string[] {
  return [...lost, ...leaving].filter((name) => !removals.includes(name)).map((name) => `etcd/${name}`);
}

/** A host that is to join has its member started anew, whatever its files say. */
export function asJoiner(facts: Facts): Facts {
  return { ...facts, owed: [...facts.owed, 'etcd'] };
}
