// What a change to a fleet configuration does to each cluster. It needs the clusters' heads alone.

import { sha256 } from '../../base/digest.ts';
import { type Fault, PermanentError } from '../../base/errors.ts';
import { dropToken, type FleetMember, type FleetPreview } from '../../contract/fleet.ts';
import { matches } from '../../contract/selector.ts';
import type { Cluster } from '../../model/cluster.ts';
import { titleOf } from '../../model/flux.ts';
import { holds, obstacleOn, pinIn, unfinishedOn } from '../../parts/flux/fleet-standing.ts';
import type { FleetSettings } from '../../spec/blocks/fleet.ts';
import { MAX_WAVES } from '../../spec/waves.ts';
import type { FleetHead } from '../../store/fleet.ts';
import { splitIntoWaves } from './waves.ts';

export interface Proposal {
  name: string;
  head?: FleetHead;
  /** Absent for a removal. `revision` is absent if the configuration is neither the latest nor the released one. */
  wanted?: { selector: string; revision?: string } & Partial<FleetSettings & { kustomizations: string[] }>;
  confirm: string[];
  skip: string[];
}

type Action = FleetMember['action'];

/** Confirms that a kustomization may go with its workloads. `prune` is its name in a cluster's plan. */
export function pruneToken(prune: string, revision = '0'): string {
  return `${prune}@${revision}`;
}

/** The kustomizations that were confirmed, against the revision that this change follows. */
export function confirmedPrunes({ name, head, confirm }: Proposal): string[] {
  return confirm.flatMap((token) => {
    const [prune = ''] = token.split('@');
    const isOurs = prune.startsWith(`${titleOf({ role: 'configuration', name })}/`);
    return isOurs && token === pruneToken(prune, head?.latest?.revision) ? [prune] : [];
  });
}

function actionOn(cluster: Cluster, { name, head, wanted }: Proposal): Action | undefined {
  if (!wanted || !matches(wanted.selector, cluster.labels ?? {}))
    return holds(cluster, name) ? 'keep' : undefined;
  const pin = pinIn(cluster, name);
  if (!pin) return 'gain';
  if (pin.revision !== wanted.revision) return 'change';
  // That a cluster has a revision does not show that it works: a halted rollout leaves it where it failed.
  const isProven = pin.revision === head?.released?.revision && unfinishedOn(cluster) !== name;
  return isProven ? 'unchanged' : 'recheck';
}

function memberOf(cluster: Cluster, proposal: Proposal): FleetMember | undefined {
  const { name, confirm, skip } = proposal;
  const action = actionOn(cluster, proposal);
  if (!action) return undefined;
  const member = {
    cluster: cluster.name,
    generation: cluster.generation,
    action,
    revision: pinIn(cluster, name)?.revision,
  };
  if (action === 'unchanged') return member;
  const obstacle = skip.includes(cluster.name) ? 'It is skipped on request.' : obstacleOn(cluster, name);
  if (obstacle) return { ...member, action: action === 'keep' ? action : 'skip', obstacle };
  return action === 'keep' && confirm.includes(dropToken(member)) ? { ...member, action: 'drop' } : member;
}

function choiceFaults(proposal: Proposal, clusters: Cluster[], members: FleetMember[]): Fault[] {
  const used = new Set([
    ...members.filter(({ action }) => action === 'drop').map(dropToken),
    ...confirmedPrunes(proposal).map((prune) => pruneToken(prune, proposal.head?.latest?.revision)),
  ]);
  const known = new Set(clusters.map(({ name }) => name));
  const remedy = 'Look at a new plan.';
  return [
    ...proposal.confirm
      .filter((token) => !used.has(token))
      .map((token) => ({ cause: `"${token}" confirms nothing that can be removed now.`, remedy })),
    ...proposal.skip
      .filter((name) => !known.has(name))
      .map((name) => ({ cause: `There is no cluster "${name}" to skip.`, remedy })),
  ];
}

/** Clusters that have an unreleased revision go first, so that a bad change spreads no further. Removals go last. */
function wavesOf({ name, head, wanted }: Proposal, having: (...actions: Action[]) => Cluster[]): Cluster[][] {
  const steps = wanted?.waves ?? head?.waves ?? [];
  const isExposed = (cluster: Cluster): number => {
    const pin = pinIn(cluster, name);
    return Number(pin !== undefined && pin.revision !== head?.released?.revision);
  };
  const changing = having('gain', 'change').sort((a, b) => isExposed(b) - isExposed(a));
  return [
    ...splitIntoWaves(having('recheck'), []),
    ...splitIntoWaves(changing, steps),
    ...splitIntoWaves(having('drop'), steps),
  ];
}

function unconfirmedPrunes(proposal: Proposal, changing: Cluster[]): string[] {
  const { name, head, wanted } = proposal;
  const confirmed = confirmedPrunes(proposal);
  return [...new Set(changing.flatMap((cluster) => pinIn(cluster, name)?.pruning ?? []))]
    .filter((key) => !wanted?.kustomizations?.includes(key))
    .map((key) => `${titleOf({ role: 'configuration', name })}/${key}`)
    .filter((prune) => !confirmed.includes(prune))
    .map((prune) => pruneToken(prune, head?.latest?.revision));
}

function changesDefinition({ head, wanted }: Proposal): boolean {
  if (!wanted) return head !== undefined;
  const { revision, selector, timeout, waves } = wanted;
  return (
    [head?.latest, head?.released].some(
      (each) => !each || each.revision !== revision || each.selector !== selector,
    ) || JSON.stringify([timeout, waves]) !== JSON.stringify([head?.timeout, head?.waves])
  );
}

/** The clusters that it selects or that have it, without their waves. */
export function membersOf(proposal: Proposal, clusters: Cluster[]): FleetMember[] {
  return clusters.flatMap((cluster) => memberOf(cluster, proposal) ?? []);
}

/** `clusters` come in the order of their names. */
export function previewOf(proposal: Proposal, clusters: Cluster[]): FleetPreview {
  const { name, head, wanted } = proposal;
  const found = membersOf(proposal, clusters);
  const faults = choiceFaults(proposal, clusters, found);
  if (faults.length > 0) throw new PermanentError(faults);

  const actions = new Map(found.map(({ cluster, action }) => [cluster, action]));
  const having = (...wanted: Action[]): Cluster[] =>
    clusters.filter((cluster) => wanted.some((action) => action === actions.get(cluster.name)));
  const waves = wavesOf(proposal, having);
  if (waves.length > MAX_WAVES) {
    throw new PermanentError({
      cause: `This change would take ${waves.length} waves, and a rollout has at most ${MAX_WAVES}.`,
      remedy: 'Make the last of fleet.waves larger, or confirm fewer clusters at once.',
    });
  }
  const waveOf = new Map(waves.flatMap((wave, index) => wave.map((cluster) => [cluster.name, index + 1])));
  const members = found.map((member) => ({ ...member, wave: waveOf.get(member.cluster) }));
  const steps = members
    .filter(({ wave }) => wave)
    .map(({ cluster, action, wave }) => [cluster, action, wave]);
  return {
    name,
    selector: wanted?.selector,
    revision: wanted?.revision,
    hasChanges: waves.length > 0 || changesDefinition(proposal),
    clusters: members,
    unconfirmedPrunes: unconfirmedPrunes(proposal, having('change')),
    digest: sha256(JSON.stringify([head?.rollout.id, steps])),
  };
}
