// What a recovery is given, and which of the spec's hosts it can go by.

import { type Fault, refuse } from '../../base/errors.ts';
import { RESET_PREFIX } from '../../host/holdings.ts';
import type { Observation, SeenHost } from '../../model/observation.ts';
import type { NodeSpec, Spec } from '../../spec/schema.ts';
import { type Connections, labelOf } from '../../ssh/connections.ts';
import type { HeldState } from './state.ts';

export interface RecoveryInput {
  draft: Spec;
  /** In the order of the draft's nodes. */
  observations: Observation[];
  connections: Connections;
  skipNodes: string[];
  recoveryKey?: string;
}

/** A host that is the node which the spec says it is. */
export interface Member extends SeenHost {
  name: string;
  node: NodeSpec;
}

export interface Survey extends RecoveryInput {
  /** The draft with its hosts' addresses, and the SSH keys that they took. */
  spec: Spec;
  clusterId: string;
  keysId: string;
  members: Member[];
  /** Why each host that was neither skipped nor inspected was not. */
  unseen: Map<string, Fault[]>;
}

/** The state as one source gives it. */
export interface Finding {
  state: HeldState;
  source: 'copy' | 'files' | 'home';
  savedAt?: string;
  notes: string[];
}

export function controlPlanesAmong<Host extends Member>(members: Host[]): Host[] {
  return members.filter(({ facts }) => 'kube-apiserver' in facts.units);
}

export function unseenFaults({ unseen }: Pick<Survey, 'unseen'>, names = [...unseen.keys()]): Fault[] {
  const faults = names.flatMap((name) => unseen.get(name) ?? []);
  // A bastion that fails does so for every node, in the same words.
  return [...new Map(faults.map((fault) => [JSON.stringify(fault), fault])).values()];
}

function strangerFault({ node, name, facts: { owner } }: Member, clusterName = '', clusterId = ''): Fault[] {
  const host = labelOf(node);
  if (owner?.clusterId.startsWith(RESET_PREFIX))
    return [{ host, cause: 'It is half cleaned.', remedy: "Finish that with 'keelson node reset'." }];
  if (owner?.clusterName !== clusterName)
    return [
      {
        host,
        cause: `It belongs to the cluster "${owner?.clusterName}".`,
        remedy: 'Recover it under that name, or take it out of the spec.',
      },
    ];
  if (owner.clusterId !== clusterId)
    return [
      {
        host,
        cause: `It belongs to another cluster of the same name (id ${owner.clusterId}).`,
        remedy: 'Take it out of the spec.',
      },
    ];
  if (owner.node === name) return [];
  return [{ host, cause: `It is the node "${owner.node}".`, remedy: 'Give it that name in the spec.' }];
}

export function surveyOf(input: RecoveryInput, spec: Spec): Survey {
  const { observations, skipNodes } = input;
  const members: Member[] = [];
  const unseen = new Map<string, Fault[]>();
  for (const [index, node] of spec.nodes.entries()) {
    const [name, observation = { faults: [] }] = [node.hostname_override, observations[index]];
    if ('facts' in observation && observation.facts.owner) members.push({ ...observation, name, node });
    else if ('faults' in observation && !skipNodes.includes(name)) unseen.set(name, observation.faults);
  }
  const { clusterId = '', keysId = '' } = (controlPlanesAmong(members)[0] ?? members[0])?.facts.owner ?? {};
  refuse(members.flatMap((member) => strangerFault(member, spec.cluster_name, clusterId)));
  if (members.length === 0) {
    refuse(unseenFaults({ unseen }));
    refuse([
      {
        cause: "None of the spec's hosts holds a cluster that Keelson built.",
        remedy:
          "Build one with 'keelson up', or bring one back from a backup with 'keelson snapshot restore'.",
      },
    ]);
  }
  return { ...input, spec, clusterId, keysId, members, unseen };
}
