// Finds a cluster's state on its hosts, and says what a recovery would make of it. It writes nothing.

import { PermanentError, refuse } from '../../base/errors.ts';
import type { Recovery } from '../../contract/recovery.ts';
import type { Cluster } from '../../model/cluster.ts';
import { isExported } from '../../model/lifecycle.ts';
import { highestOf, marksOf, outdatedFault } from '../../model/marks.ts';
import { isSuspended } from '../../model/schedule.ts';
import { hasLostKeys } from '../../pki/lost-keys.ts';
import { clusterIdOf } from '../../pki/recovery-key.ts';
import { withResolvedAddresses } from '../../plan/candidates.ts';
import { hostDigestsOf, renderingDigest } from '../../plan/rendering-digest.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import { findInCopies } from './from-copy.ts';
import { findInFiles } from './from-files.ts';
import { gatherState, type HeldState, newestOf } from './state.ts';
import { type Finding, type RecoveryInput, type Survey, surveyOf } from './survey.ts';

export interface Found {
  survey: Survey;
  state: HeldState;
  recovery: Recovery;
}

async function findState(survey: Survey, cluster: Cluster, state: ClusterState): Promise<Finding> {
  const { clusterId, keysId, members, recoveryKey } = survey;
  if (cluster.id !== clusterId && cluster.generation > 0)
    throw new PermanentError({
      cause: `This home has another cluster named "${cluster.name}".`,
      remedy: 'Recover this one into another home.',
    });
  if (recoveryKey && clusterIdOf(recoveryKey) !== clusterId)
    throw new PermanentError({
      cause: `The recovery key is another cluster's. This one's starts with keelson1.${clusterId}.`,
      remedy: 'Give that one.',
    });
  const own = cluster.id === clusterId ? await state.keys() : undefined;
  const isCurrent =
    own?.id === keysId &&
    !isExported(cluster) &&
    !members.some(({ facts }) => outdatedFault(marksOf(facts), marksOf(cluster)));
  // A home that has lost a part of the state gets it back like one that is out of date, with the keys that it has.
  const whole = isCurrent && (await gatherState(cluster, state).catch(() => undefined));
  if (whole) return { source: 'home', state: whole, notes: [] };
  return (await findInCopies(survey, own)) ?? findInFiles(survey, own);
}

function nodesOf({ spec, members, skipNodes }: Survey, { nodes: records }: HeldState): Recovery['nodes'] {
  const listed = new Set(spec.nodes.map((node) => node.hostname_override));
  const found = new Set(members.map(({ name }) => name));
  const known = new Set(records.map(({ name }) => name));
  const standingOf = (name: string): Recovery['nodes'][number]['standing'] => {
    if (!listed.has(name)) return 'unlisted';
    if (skipNodes.includes(name)) return 'skipped';
    return found.has(name) ? 'found' : 'empty';
  };
  refuse(
    skipNodes
      .filter((name) => !known.has(name) && !listed.has(name))
      .map((name) => ({
        cause: `The cluster has no node "${name}" to skip.`,
        remedy: 'Give its name as the spec does.',
      })),
  );
  return [
    ...records.map(({ name, roles }) => ({ name, roles, standing: standingOf(name) })),
    ...spec.nodes
      .filter((node) => !known.has(node.hostname_override))
      .map((node) => ({ name: node.hostname_override, roles: node.role, standing: 'new' as const })),
  ];
}

/** Whether this Keelson makes of the stored spec what the one that applied it did. */
function rendersAlike({ clusterId, members }: Survey, state: HeldState): boolean {
  const generation = newestOf(state);
  const factsOf = new Map(members.map(({ name, facts }) => [name, facts]));
  const inspected = generation.spec.nodes.flatMap((node) => {
    const facts = factsOf.get(node.hostname_override);
    return facts ? { node, facts } : [];
  });
  const skipped = generation.spec.nodes
    .map((node) => node.hostname_override)
    .filter((name) => !factsOf.has(name));
  const digests = hostDigestsOf(clusterId, generation, inspected, {
    skipped,
    stored: generation.hostDigests,
  });
  return renderingDigest(generation, digests) === generation.rendering;
}

/** Why only an `up` can go on from the state, if that is so. */
function whyUp(survey: Survey, { state, source }: Finding): string | undefined {
  const { generation, appliedGeneration } = state.cluster;
  if (source === 'files')
    return 'The spec stands in for the one that was last applied, and nothing is repaired before the next `up`.';
  if (generation !== appliedGeneration)
    return `Generation ${generation} was not applied whole, and the next \`up\` goes on with it.`;
  return rendersAlike(survey, state)
    ? undefined
    : 'Another release of Keelson last applied it, and nothing is repaired before the next `up`.';
}

function notesOn({ cluster, keys }: HeldState, name: string): string[] {
  const notes = {
    [`A restore was interrupted. Go on with 'keelson snapshot restore ${name}'.`]:
      cluster.lifecycle === 'restoring',
    [`A rotation is under way. Go on with 'keelson rotate ${keys.rotation?.kind ?? 'certificates'} ${name}'.`]:
      keys.rotation ?? cluster.lifecycle === 'rekeying',
    [`Repair was suspended at the last change, and stays so until 'keelson resume ${name}'.`]:
      isSuspended(cluster),
    'The cluster gets a new recovery key. Backups from before now open only with the old one.':
      !keys.recoveryKey,
  };
  return Object.entries(notes).flatMap(([note, applies]) => (applies ? note : []));
}

export async function findCluster(
  input: RecoveryInput,
  cluster: Cluster,
  stored: ClusterState,
): Promise<Found> {
  const survey = surveyOf(input, withResolvedAddresses(input));
  const finding = await findState(survey, cluster, stored);
  const { state, source, savedAt } = finding;
  const nodes = nodesOf(survey, state);
  const lacksKeys = hasLostKeys(state.keys);
  const reason = whyUp(survey, finding);
  // A rotation needs every host, and waits for any other.
  const isFree =
    state.cluster.lifecycle !== 'restoring' && (state.keys.rotation?.kind ?? 'internal-ca') === 'internal-ca';
  const mayRotate = isFree && nodes.every(({ standing }) => standing === 'found' || standing === 'new');
  const facts = survey.members.map((member) => member.facts);
  const recovery: Recovery = {
    clusterId: survey.clusterId,
    kubernetesVersion: `v${newestOf(state).release.versions.kubernetes}`,
    source,
    savedAt,
    lacksKeys,
    next: reason || (lacksKeys && !mayRotate) ? 'up' : lacksKeys ? 'rotate' : 'nothing',
    nodes,
    notes: [...finding.notes, ...(reason ? [reason] : []), ...notesOn(state, cluster.name)],
    seen: {
      epoch: Math.max(...facts.map(({ epoch }) => epoch)),
      ...highestOf([...facts, state.cluster].map(marksOf)),
    },
  };
  return { survey, state, recovery };
}
