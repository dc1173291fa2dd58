// Which of the fleet's configurations a cluster gets from `up`, and how they join its own.
import { matches } from '../../contract/selector.ts';
import type { Pin } from '../../model/fleet.ts';
import { labelsOf, type Spec } from '../../spec/schema.ts';
import type { FleetHead } from '../../store/fleet.ts';
import type { PartPlanInput } from '../part.ts';
import { ownNamesOf } from './fleet-standing.ts';
import { variablesOf, withVariables } from './variables.ts';

export function sortedPins(pins: Pin[]): Pin[] {
  return pins.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** The spec that Flux is planned from. It is never stored. */
export function withPins(spec: Spec, cluster: string, pins: Pin[]): Spec {
  if (pins.length === 0) return spec;
  const entries = pins.map(({ name, configuration, labels }) => [
    name,
    withVariables(configuration, variablesOf(cluster, labels)),
  ]);
  return { ...spec, flux: { ...spec.flux, ...Object.fromEntries(entries) } };
}

function selects(definition: FleetHead['latest'], spec: Spec): boolean {
  return definition !== undefined && matches(definition.selector, labelsOf(spec));
}

/** Only a rollout moves a cluster while a change is under way or halted, in either direction. */
function revisionFor({ latest, released }: FleetHead, spec: Spec, pinned?: Pin): string | undefined {
  const isOffered = selects(latest, spec) && selects(released, spec);
  return isOffered && (!pinned || latest?.revision === released?.revision) ? released?.revision : undefined;
}

function noteOn(name: string, revision: string | undefined, pinned?: Pin): string {
  const title = `The fleet configuration "${name}"`;
  if (!revision) return `${title} has not been released to this cluster. Only a rollout brings it for now.`;
  return pinned
    ? `${title} moves from revision ${pinned.revision} to ${revision}.`
    : `${title} selects this cluster, which gets revision ${revision}.`;
}

/** It takes no pin away, except for a configuration of the cluster's own that replaces it. */
export async function planPins({
  home,
  spec,
  previous,
  isRepair,
}: Pick<PartPlanInput, 'spec' | 'previous' | 'isRepair'> & {
  home: Pick<PartPlanInput['home'], 'fleet'>;
}): Promise<{ pins: Pin[]; notes: string[] }> {
  const earlier = previous?.fleet ?? [];
  if (isRepair || spec.agent?.externally_managed) return { pins: earlier, notes: [] };

  const own = ownNamesOf(spec);
  const pins = new Map(earlier.filter(({ name }) => !own.includes(name)).map((pin) => [pin.name, pin]));
  const selecting = (await home.fleet.heads()).filter(({ latest }) => selects(latest, spec));
  const notes = [...pins.keys()]
    .filter((name) => !selecting.some((head) => head.name === name))
    .map(
      (name) =>
        `The fleet configuration "${name}" no longer selects this cluster, which keeps it until that is confirmed ` +
        "with 'keelson fleet apply' or 'keelson fleet remove'.",
    );
  for (const head of selecting) {
    const { name } = head;
    if (own.includes(name)) {
      notes.push(`The cluster's own configuration "${name}" takes the place of the fleet's.`);
      continue;
    }
    const pinned = pins.get(name);
    const revision = revisionFor(head, spec, pinned) ?? pinned?.revision;
    const isMoving = revision !== pinned?.revision;
    if (isMoving || !revision) notes.push(noteOn(name, revision, pinned));
    const content = revision && isMoving ? await home.fleet.revision(name, revision) : pinned;
    if (content) pins.set(name, { ...content, labels: labelsOf(spec) });
  }
  return { pins: sortedPins([...pins.values()]), notes };
}
