// What a rollout does to one cluster: one configuration changes, and all else stays as it was applied.
import { isDeepStrictEqual } from 'node:util';
import { PermanentError } from '../../base/errors.ts';
import type { Plan } from '../../contract/plan.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Assignment } from '../../model/fleet.ts';
import { type StoredFlux, titleOf, type Unit } from '../../model/flux.ts';
import type { Generation } from '../../model/generation.ts';
import { listHeld } from '../../parts/flux/hold.ts';
import { sortedPins, withPins } from '../../parts/flux/pins.ts';
import { planFlux } from '../../parts/flux/plan.ts';
import type { PartPlanInput } from '../../parts/part.ts';
import { labelsOf } from '../../spec/schema.ts';
import { pruneToken } from './preview.ts';

export interface AssignmentInput extends Pick<PartPlanInput, 'home' | 'cluster' | 'state' | 'download'> {
  assignment: Assignment;
  previous: Generation;
  kube: KubeClient;
}

function isAssigned(unit: Unit, { name }: Assignment): boolean {
  return unit.role === 'configuration' && unit.name === name;
}

/** A newer Keelson may render the rest differently, and only `up` may apply that. */
function withRestAsApplied(planned: StoredFlux, { assignment, previous }: AssignmentInput): StoredFlux {
  const { units = [], installation } = previous.flux ?? {};
  const asApplied = (unit: Unit): Unit => units.find((each) => titleOf(each) === titleOf(unit)) ?? unit;
  const isInstalled =
    installation && isDeepStrictEqual(installation.controllers, planned.installation?.controllers);
  return {
    ...planned,
    ...(isInstalled && { installation }),
    units: planned.units.map((unit) => (isAssigned(unit, assignment) ? unit : asApplied(unit))),
  };
}

function refuseUnconfirmed(prunes: string[], { name, revision, prunes: confirmed }: Assignment): void {
  const ours = `${titleOf({ role: 'configuration', name })}/`;
  const faults = prunes
    .filter((prune) => !confirmed.includes(prune))
    .map((prune) => ({
      cause: `It would remove ${prune} with its workloads, and that was not confirmed.`,
      remedy: prune.startsWith(ours)
        ? `Run 'keelson fleet apply' with --confirm ${pruneToken(prune, revision)}.`
        : "Look at 'keelson plan' for this cluster, then run 'keelson up'.",
    }));
  if (faults.length > 0) throw new PermanentError(faults);
}

export async function planAssignment(
  input: AssignmentInput,
): Promise<{ plan: Plan; generation: Generation }> {
  const { home, cluster, kube, assignment, previous } = input;
  if ((await listHeld(kube)).length > 0) {
    throw new PermanentError({
      cause: 'Flux is on hold in this cluster, and a rollout would set it going.',
      remedy: "Run 'keelson resume' for it first, or skip it.",
    });
  }
  const { name, revision } = assignment;
  const { fleet: earlier = [], ...rest } = previous;
  const pins = sortedPins([
    ...earlier.filter((pin) => pin.name !== name),
    ...(revision
      ? [{ ...(await home.fleet.revision(name, revision)), labels: labelsOf(previous.spec) }]
      : []),
  ]);
  const { kubernetes } = previous.release.versions;
  const {
    stored,
    changes,
    prunes = [],
    notes = [],
  } = await planFlux({
    ...input,
    spec: withPins(previous.spec, cluster.name, pins),
    isRepair: false,
    kubernetesVersion: kubernetes,
  });
  refuseUnconfirmed(prunes, assignment);
  return {
    plan: {
      cluster: cluster.name,
      generation: cluster.generation,
      kubernetesVersion: `v${kubernetes}`,
      hasChanges: changes.length > 0,
      hosts: [],
      waves: { prepare: [], etcd: [], controlplane: [], node: [] },
      addons: changes.map((change) => ({ ...change, part: 'Flux' })),
      removals: [],
      prunes,
      notes,
    },
    generation: {
      ...rest,
      ...(stored && { flux: withRestAsApplied(stored, input) }),
      ...(pins.length > 0 && { fleet: pins }),
    },
  };
}

/** A rollout waits for its own configuration to be compliant, and for no other. */
export function awaitingAssignment(generation: Generation, assignment?: Assignment): Generation {
  const { flux } = generation;
  if (!assignment || !flux) return generation;
  const units = flux.units.map((unit) => ({
    ...unit,
    waitSeconds: isAssigned(unit, assignment) ? assignment.waitSeconds : undefined,
  }));
  return { ...generation, flux: { ...flux, units } };
}
