import { type Fault, PermanentError, refuse } from '../../base/errors.ts';
import { readFiles } from '../../host/read-files.ts';
import { highestOf, marksOf } from '../../model/marks.ts';
import type { ClusterKeys } from '../../pki/cluster-keys.ts';
import { withKeysFrom } from '../../pki/lost-keys.ts';
import { labelOf } from '../../ssh/connections.ts';
import { fingerprintOf } from '../../ssh/host-key.ts';
import { withAccessOf } from './access.ts';
import { COPY_PATH, type Copy, MAX_COPY_BYTES, readCopy, unsealKeys } from './copy.ts';
import type { HeldState } from './state.ts';
import { type Finding, type Survey, unseenFaults } from './survey.ts';

interface Held {
  holder: string;
  copy: Copy;
  state: HeldState;
}

export const WRONG_KEY: Fault = {
  cause: "The recovery key does not open the cluster's sealed keys. It may have been rotated since.",
  remedy: 'Give the newest one. With none, two CAs are replaced, which restarts the control plane in turns.',
};

/** Newest first. A host that is no longer a control plane in the spec may still be one. */
async function copiesOn({ members, connections }: Survey): Promise<Held[]> {
  const holders = members.filter(
    ({ node, facts }) => node.role.includes('controlplane') || facts.units['kube-apiserver'],
  );
  const copies = holders.map(async ({ name, node }): Promise<Held[]> => {
    const files = await readFiles(await connections.to(node), [COPY_PATH], MAX_COPY_BYTES);
    const found = readCopy(files.get(COPY_PATH) ?? '');
    return found ? [{ holder: name, ...found }] : [];
  });
  return (await Promise.all(copies))
    .flat()
    .toSorted(({ copy: a }, { copy: b }) => b.epoch - a.epoch || b.savedAt.localeCompare(a.savedAt));
}

/** A change reaches the hosts just before the copy does. If no control plane has a later one, it went no further. */
function outdatedFaults({ members }: Survey, { state }: Held, copies: Held[]): Fault[] {
  if (highestOf(members.map(({ facts }) => marksOf(facts))).revision <= (state.cluster.revision ?? 0))
    return [];
  const unread = state.nodes
    .filter(
      ({ name, roles }) => roles.includes('controlplane') && !copies.some(({ holder }) => holder === name),
    )
    .map(({ name }) => name);
  if (unread.length === 0) return [];
  return [
    {
      cause: `The hosts have seen a later change than any copy that could be read. Its copy would be on ${unread.join(', ')}.`,
      remedy: `Bring that back and put it in the spec. If it is gone for good, delete ${COPY_PATH} on the other control planes.`,
    },
  ];
}

/** A home that has no pins takes what the hosts show, so the copy's are compared before anything is sent to them. */
function hostKeyFaults({ members }: Survey, { nodes }: HeldState): Fault[] {
  const pins = new Map(nodes.map(({ name, hostKey }) => [name, fingerprintOf(hostKey)]));
  return members
    .filter(
      ({ name, node, hostKey }) =>
        !node.host_key && (pins.get(name) ?? fingerprintOf(hostKey)) !== fingerprintOf(hostKey),
    )
    .map(({ name, node, hostKey }) => ({
      host: labelOf(node),
      cause: `Its SSH host key is ${fingerprintOf(hostKey)}, and was ${pins.get(name)} at the last change.`,
      remedy:
        "Compare that on the machine's own console, and if it is right, give it as the node's host_key.",
    }));
}

/** Nothing vouches for a copy that was not unsealed, so no address is dialled on its word alone. */
function unlistedFaults({ spec, skipNodes }: Survey, { nodes }: HeldState): Fault[] {
  const vouched = new Set([...spec.nodes.map((node) => node.hostname_override), ...skipNodes]);
  return nodes
    .filter(({ name }) => !vouched.has(name))
    .map(({ name, address }) => ({
      cause: `The cluster has a node ${name} at ${address}, which the spec lacks.`,
      remedy: `Put it in the spec, or add --skip-node ${name}, or give the recovery key.`,
    }));
}

function withHint(fault: Fault, name: string): Fault {
  return fault.host?.startsWith(name)
    ? { ...fault, remedy: `${fault.remedy} To go on while it is down, add --skip-node ${name}.` }
    : fault;
}

/** Undefined if no control plane has a copy. `own` are the keys of a home that is out of date. */
export async function findInCopies(survey: Survey, own?: ClusterKeys): Promise<Finding | undefined> {
  const copies = await copiesOn(survey);
  const [newest] = copies;
  if (!newest) return undefined;
  const { copy, state } = newest;
  const recoveryKey = survey.recoveryKey ?? own?.recoveryKey;
  const unsealed = recoveryKey ? unsealKeys(copy, recoveryKey) : undefined;
  if (survey.recoveryKey && !unsealed) throw new PermanentError(WRONG_KEY);
  refuse([
    ...state.nodes.flatMap(({ name }) => unseenFaults(survey, [name]).map((fault) => withHint(fault, name))),
    ...outdatedFaults(survey, newest, copies),
    ...hostKeyFaults(survey, state),
    ...(unsealed ? [] : unlistedFaults(survey, state)),
  ]);

  const generations = Object.entries(state.generations).map(([number, generation]) => [
    number,
    { ...generation, spec: withAccessOf(survey.spec, generation.spec) },
  ]);
  const shown = new Map(survey.members.map(({ name, hostKey }) => [name, hostKey]));
  return {
    source: 'copy',
    savedAt: copy.savedAt,
    notes: [],
    state: {
      ...state,
      keys: unsealed ?? withKeysFrom(own, state.keys),
      generations: Object.fromEntries(generations),
      nodes: state.nodes.map((record) => ({ ...record, hostKey: shown.get(record.name) ?? record.hostKey })),
    },
  };
}
