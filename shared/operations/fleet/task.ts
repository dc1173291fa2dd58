// What a staged rollout has to do to one cluster, as that stands now.
import { refuse } from '../../base/errors.ts';
import type { Cluster } from '../../model/cluster.ts';
import { whyNotRepairable } from '../../model/lifecycle.ts';
import type { Task } from '../../model/rollout.ts';
import { kubernetesVersion } from '../../spec/values.ts';
import { isMinorAlone, isOlder, minorOf, newestPatchOf, VERSION_TABLE } from '../../spec/version-table.ts';
import { pairingOf } from '../../spec/versions.ts';

function releaseOf(given: string): string {
  const { data: version = '', error } = kubernetesVersion.safeParse(given);
  refuse((error?.issues ?? []).map(({ message }) => ({ cause: `"${given}": ${message}` })));
  return (isMinorAlone(version) && newestPatchOf(version)) || version.slice(1);
}

export function newestPatches(): string[] {
  return Object.values(VERSION_TABLE).map(({ newestPatch }) => newestPatch);
}

/** Each release is paired now, so that a newer Keelson changes nothing in the middle of the rollout. */
export function upgradeTask(given: string, via: string[]): Task {
  const to = releaseOf(given);
  const chosen = new Map(via.map(releaseOf).map((version) => [minorOf(version), version]));
  const isOnTheWay = (version: string): boolean => isOlder(minorOf(version), minorOf(to));
  if (chosen.size < via.length || ![...chosen.values()].every(isOnTheWay))
    refuse([{ cause: `Each release to go through has to be of another minor before ${minorOf(to)}.` }]);
  const between = newestPatches()
    .filter(isOnTheWay)
    .map((newest) => chosen.get(minorOf(newest)) ?? newest);
  return { kind: 'upgrade', to, pairings: [...between, to].map(pairingOf) };
}

export function describeTask({ kind, to, patches }: Task): string {
  if (kind !== 'upgrade') return kind === 'patch' ? 'Patch the hosts' : 'Apply specs';
  return `Upgrade to ${to ? `v${to}` : 'the newest patches'}${patches ? ', and patch the hosts' : ''}`;
}

/** A rollout has stored a new version for it, and has not seen that through. */
export function isMidway({ upgraded, generation, appliedGeneration }: Cluster): boolean {
  return upgraded?.generation === generation && generation !== appliedGeneration;
}

/** The last that was applied whole, without a `v`. */
export function versionOf(cluster: Cluster): string {
  return (isMidway(cluster) && cluster.upgraded?.from) || (cluster.kubernetesVersion ?? '').slice(1);
}

/** The releases that are left for it, in order. One that is midway may also go back to where it was. */
export function hopsOf({ to, pairings }: Task, cluster: Cluster): string[] {
  const from = versionOf(cluster);
  const releases = pairings.map(({ kubernetes }) => kubernetes);
  const end = to ?? releases.find((release) => minorOf(release) === minorOf(from));
  if (!end || isOlder(end, from) || (end === from && !isMidway(cluster))) return [];
  return [
    ...releases.filter((release) => isOlder(minorOf(from), minorOf(release)) && isOlder(release, end)),
    end,
  ];
}

/** Why no run of this task can work on it as it stands. A rollout never finishes a change that is not a rollout's. */
export function obstacleTo({ kind }: Task, cluster: Cluster): string | undefined {
  if (kind === 'apply') return undefined;
  if (cluster.linked) return 'Keelson did not build it.';
  if (cluster.takeover) return 'Its takeover has not been finished.';
  const mayFinish = kind === 'upgrade' && isMidway(cluster);
  return whyNotRepairable(mayFinish ? { ...cluster, appliedGeneration: cluster.generation } : cluster);
}
