import type { Cluster } from '../../model/cluster.ts';
import type { Standing } from '../../model/fleet.ts';
import type { Generation } from '../../model/generation.ts';
import { whyNotRepairable } from '../../model/lifecycle.ts';
import type { Spec } from '../../spec/schema.ts';
import { kustomizationsOf } from './render-configuration.ts';

export function ownNamesOf(spec: Spec): string[] {
  return Object.keys({ ...spec.flux, ...spec.source_control_configurations });
}

/** Undefined if there is nothing to say, as in the heads that were written before there were fleets. */
export function standingOf({ spec, fleet = [] }: Pick<Generation, 'spec' | 'fleet'>): Standing | undefined {
  const pins = fleet.map(({ name, revision, configuration }) => ({
    name,
    revision,
    pruning: kustomizationsOf(configuration).flatMap(([key, { prune }]) => (prune ? [key] : [])),
  }));
  const own = ownNamesOf(spec);
  const isExternal = spec.agent?.externally_managed || undefined;
  return pins.length + own.length > 0 || isExternal ? { pins, own, isExternal } : undefined;
}

export function pinIn({ fleet }: Cluster, name: string): Standing['pins'][number] | undefined {
  return fleet?.pins.find((pin) => pin.name === name);
}

/** The configuration whose rollout has stored the cluster's generation, and has not seen it through. */
export function unfinishedOn({ generation, appliedGeneration, rolledOut }: Cluster): string | undefined {
  return generation !== appliedGeneration && rolledOut?.generation === generation
    ? rolledOut.name
    : undefined;
}

/** A removal that broke off has taken the pin away, and may have left the objects. */
export function holds(cluster: Cluster, name: string): boolean {
  return pinIn(cluster, name) !== undefined || unfinishedOn(cluster) === name;
}

/** Why a rollout of `name` must leave the cluster alone. It never finishes a change that is not its own. */
export function obstacleOn(cluster: Cluster, name: string): string | undefined {
  if (cluster.fleet?.own.includes(name)) return 'Its own spec has a configuration of this name.';
  if (cluster.fleet?.isExternal) return 'It is externally managed, so Keelson cannot dial it.';
  const unfinished = unfinishedOn(cluster);
  const obstacle = whyNotRepairable(
    unfinished ? { ...cluster, appliedGeneration: cluster.generation } : cluster,
  );
  if (obstacle || !unfinished || unfinished === name) return obstacle;
  return `The rollout of "${unfinished}" has not finished on it.`;
}
