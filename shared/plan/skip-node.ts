// A change that goes on without some hosts: what it must refuse, and what it takes from the last generation for them.

import { isDeepStrictEqual } from 'node:util';
import type { Fault } from '../base/errors.ts';
import type { Plan } from '../contract/plan.ts';
import { type Artifact, artifactsOf, type Platform } from '../host/artifacts.ts';
import { etcdMembers } from '../host/components/etcd.ts';
import { controlPlanesOf, type Generation } from '../model/generation.ts';
import type { Measures } from '../model/measures.ts';
import type { NodeRecord } from '../model/node.ts';
import { customRules, haveSameKeys } from '../pki/encryption.ts';
import { isIpv4 } from '../spec/cidr.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { minorOf, nextMinor } from '../spec/version-table.ts';
import type { Release } from '../spec/versions.ts';
import { labelOf } from '../ssh/connections.ts';
import { requestedRotations } from './rotations.ts';

const PLATFORMS: Platform[] = ['x86_64', 'aarch64'].flatMap((machine) => [
  { machine },
  { machine, glibc: '99.0' },
]);
const BRING_BACK = 'Bring it back first, or remove it from the spec.';

function among(nodes: NodeSpec[], names: string[]): NodeSpec[] {
  return nodes.filter((node) => names.includes(node.hostname_override));
}

function namesOf(nodes: NodeSpec[]): string {
  return nodes.map((node) => node.hostname_override).join(', ');
}

function quorumOf(members: NodeSpec[]): number {
  return Math.floor(members.length / 2) + 1;
}

export function withoutNodes(spec: Spec, names: string[] = []): Spec {
  return { ...spec, nodes: spec.nodes.filter((node) => !names.includes(node.hostname_override)) };
}

interface Request {
  skipNodes: string[];
  draft: Spec;
  release: Release;
  applied: Generation | undefined;
  records: NodeRecord[];
}

function whyNeeded(node: NodeSpec, { draft, release, applied, records }: Request): string | undefined {
  const record = records.find(({ name }) => name === node.hostname_override);
  const [before] = among(applied?.spec.nodes ?? [], [node.hostname_override]);
  if (!record || !before) return 'it has not joined the cluster yet';
  const serverRoles = ({ role }: NodeSpec): string[] => role.filter((each) => each !== 'worker').sort();
  if (!isDeepStrictEqual(serverRoles(before), serverRoles(node)))
    return 'its role as etcd or controlplane changes';
  const running = record.kubeletVersion?.replace(/^v/, '');
  const wanted = minorOf(release.versions.kubernetes);
  if (running && ![minorOf(running), nextMinor(running)].includes(wanted))
    return `it runs Kubernetes ${running}, and would have to skip a minor version`;
  if (
    node.role.includes('controlplane') &&
    applied &&
    !haveSameKeys(customRules(applied.spec), customRules(draft))
  )
    return 'the encryption of Secrets changes, and its API server could not read them when it returns';
  return undefined;
}

/** Why these nodes cannot be left out, whatever the hosts hold. */
export function skipFaults(request: Request): Fault[] {
  const { skipNodes, draft, applied, records } = request;
  if (skipNodes.length === 0) return [];
  if (!applied)
    return [
      {
        cause: 'Nodes can be skipped only once the cluster has been built.',
        remedy: 'Leave --skip-node out.',
      },
    ];
  const known = [
    ...new Set([...draft.nodes.map((node) => node.hostname_override), ...records.map(({ name }) => name)]),
  ];
  const faults: Fault[] = skipNodes
    .filter((name) => !known.includes(name))
    .map((name) => ({
      cause: `The cluster has no node "${name}" to skip.`,
      remedy: `Give a node's name, such as ${known.slice(0, 3).join(', ')}.`,
    }));
  const skipped = among(draft.nodes, skipNodes);
  for (const node of skipped) {
    const reason = whyNeeded(node, request);
    if (reason)
      faults.push({
        host: labelOf(node),
        cause: `It cannot be skipped, since ${reason}.`,
        remedy: BRING_BACK,
      });
  }
  const members = etcdMembers(draft);
  const absent = among(members, skipNodes);
  if (absent.length > 0 && members.length - absent.length < quorumOf(members))
    faults.push({
      cause: `etcd has no quorum without ${namesOf(absent)}.`,
      remedy: "Bring back a majority of the members, or use 'keelson snapshot restore'.",
    });
  else if (absent.length > 0 && namesOf(members) !== namesOf(etcdMembers(applied.spec)))
    faults.push({
      cause: `etcd's members cannot change while ${namesOf(absent)} is skipped.`,
      remedy: BRING_BACK,
    });
  if (controlPlanesOf(withoutNodes(draft, skipNodes)).length === 0)
    faults.push({
      cause: 'Every control plane is skipped.',
      remedy: 'Bring one back, or add one to the spec.',
    });
  if (skipped.length > 0 && requestedRotations(applied.spec, draft).length > 0)
    faults.push({
      cause: 'The spec asks for a rotation, which needs every host.',
      remedy: `Take it out of the spec until ${namesOf(skipped)} is back.`,
    });
  return faults;
}

/** A skipped member counts as down. */
export function quorumFaults(spec: Spec, skipped: string[], hosts: Plan['hosts']): Fault[] {
  const members = etcdMembers(spec);
  const absent = among(members, skipped);
  const restarted = hosts.filter(({ changes }) =>
    changes.some(({ subject, action }) => subject === 'etcd' && action === 'restart'),
  );
  if (absent.length === 0 || restarted.length === 0 || members.length - absent.length > quorumOf(members))
    return [];
  return [
    {
      cause: `This restarts etcd on ${restarted.map(({ name }) => name).join(', ')}, which would lose quorum while ${namesOf(absent)} is down.`,
      remedy: 'Bring that back or replace it first, or take the change to etcd out of the spec.',
    },
  ];
}

/** A name is resolved on its host. */
export function withStoredAddresses(spec: Spec, previous: Spec | undefined, skipNodes: string[]): Spec {
  const nodes = spec.nodes.map((node) => {
    const name = node.hostname_override;
    if (!skipNodes.includes(name) || isIpv4(node.internal_address)) return node;
    const [stored = node] = among(previous?.nodes ?? [], [name]);
    return { ...node, internal_address: stored.internal_address };
  });
  return { ...spec, nodes };
}

/** A skipped host may be the one with the narrowest link. */
export function withStoredMeasures(
  found: Measures,
  stored: Measures | undefined,
  skipped: string[],
): Measures {
  if (!stored || skipped.length === 0) return found;
  const kept = Object.entries(stored.sizes).filter(([name]) => skipped.includes(name));
  return { mtu: Math.min(found.mtu, stored.mtu), sizes: { ...found.sizes, ...Object.fromEntries(kept) } };
}

/**
 * What the repair of the skipped hosts may have to download, whose digests it takes from the generation. Their
 * platforms are not stored, so these are for each that the last generation had all of a host's programs for.
 */
export function artifactsOfSkipped(
  { spec, release }: Pick<Generation, 'spec' | 'release'>,
  previous: Generation | undefined,
  skipped: string[],
): Artifact[] {
  if (!previous) return [];
  return among(spec.nodes, skipped).flatMap((node) =>
    PLATFORMS.filter((platform) =>
      artifactsOf(node, previous.release, platform).every(({ url }) => previous.digests[url]),
    ).flatMap((platform) => artifactsOf(node, release, platform)),
  );
}
