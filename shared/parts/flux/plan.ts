import { type Fault, messageOf, PermanentError } from '../../base/errors.ts';
import { type KubeObject, nameOf } from '../../base/kube-object.ts';
import { counted } from '../../contract/counted.ts';
import { objectsOf, type StoredFlux, titleOf, type Unit } from '../../model/flux.ts';
import type { PartPlan, PartPlanInput } from '../part.ts';
import { checkFlux } from './checks/spec.ts';
import { borrowingFaults, foreignFaults, hasForeignFlux, unservedKinds } from './controllers.ts';
import { withDeployKeys } from './deploy-keys.ts';
import { keepsHold, listHeld } from './hold.ts';
import { planInstallation } from './installation.ts';
import { APPLIER } from './kinds.ts';
import { findLeftovers, presumedLeftovers, pruneNameOf } from './leftovers.ts';
import { stamp, survey } from './ownership.ts';
import { moveFaults, redirectionNotes, reinstalls } from './transitions.ts';
import { controllersOf, systemOf, unitsOf } from './wanted.ts';

type FluxPlan = PartPlan<StoredFlux>;

function refuse(faults: Fault[]): void {
  if (faults.length > 0) throw new PermanentError(faults);
}

function changesOf(action: 'apply' | 'remove', objects: KubeObject[]): FluxPlan['changes'] {
  return [...new Set(objects.map(nameOf))].map((object) => ({ action, object }));
}

/** It removes nothing, and plans nothing that the step would refuse, or each check would start another repair. */
async function repairChanges(
  { kube, state, cluster }: PartPlanInput,
  stored: StoredFlux,
): Promise<FluxPlan['changes']> {
  if (!kube || (await foreignFaults(kube, stored)).length > 0) return [];
  const system = await survey(kube, stored.installation?.objects ?? [], true);
  if (system.conflicts.length > 0) return [];
  const stale = [...system.stale];
  for (const unit of await withDeployKeys(stored.units, state)) {
    const found = await survey(kube, unit.objects, true);
    if (found.conflicts.length === 0) stale.push(...found.stale);
  }
  return changesOf('apply', [...stale, ...(keepsHold(cluster) ? [] : await listHeld(kube))]);
}

async function planRepair(input: PartPlanInput): Promise<FluxPlan> {
  const stored = input.previous?.flux;
  if (!stored) return { changes: [] };
  try {
    return { stored, changes: await repairChanges(input, stored) };
  } catch (error) {
    // Nothing about Flux may keep the hosts from being repaired.
    return { stored, changes: [], unknown: [{ subject: "Flux's objects", reason: messageOf(error) }] };
  }
}

async function resolve(input: PartPlanInput, units: Unit[], applied?: StoredFlux): Promise<StoredFlux> {
  const { spec, kube, previous } = input;
  const isForeign = kube ? await hasForeignFlux(kube) : previous?.flux?.borrowed !== undefined;
  if (isForeign || !systemOf(spec).managed) {
    const stored = { borrowed: controllersOf(spec), units };
    if (kube) refuse(await borrowingFaults(kube, stored));
    return stored;
  }
  const installation = await planInstallation(input, applied?.installation);
  if (!installation) return { units };
  const unserved = await unservedKinds(units, async (name) =>
    installation.objects.find(({ metadata }) => metadata.name === name),
  );
  refuse(
    unserved.map((kind) => ({
      cause: `Flux ${installation.version} does not serve ${kind}.`,
      remedy: 'Set a newer flux_system.version, which may need a newer Kubernetes.',
    })),
  );
  return { installation, units };
}

function notesOn({ borrowed, units }: StoredFlux, earlier: Unit[]): string[] {
  const added = units.filter((unit) => !earlier.some((each) => titleOf(each) === titleOf(unit)));
  return [
    ...(borrowed?.length
      ? ['Keelson uses a Flux that it does not manage, so its settings for installing one have no effect.']
      : []),
    ...added
      .filter(({ scope, namespace }) => scope === 'cluster' && namespace === 'default')
      .map(
        (unit) =>
          `${titleOf(unit)} makes the account default/${APPLIER} a cluster administrator, and whoever can start a pod in ` +
          '"default" can use it. Give the configuration a namespace of its own.',
      ),
    ...added
      .filter((unit) => unit.deployKeySecret)
      .map(
        (unit) =>
          `${titleOf(unit)} gets a deploy key. 'keelson flux CLUSTER ${unit.name}' shows the public half, for the repository.`,
      ),
    ...redirectionNotes(earlier, units),
  ];
}

export async function planFlux(input: PartPlanInput): Promise<FluxPlan> {
  if (input.isRepair) return planRepair(input);
  const { spec, kube, state, cluster, previous } = input;
  if (controllersOf(spec).length === 0 && !previous?.flux) return { changes: [] };

  // Configurations from elsewhere may have joined the spec since it was validated.
  const problems = [...checkFlux(spec, () => false)].filter(({ severity }) => severity === 'error');
  refuse(problems.map(({ path, message }) => ({ cause: `${path}: ${message}` })));
  const units = unitsOf(spec).map((unit) => ({
    ...unit,
    objects: unit.objects.map((object) => stamp(object, cluster.id)),
  }));
  const applied = (await state.generation(cluster.appliedGeneration))?.flux;
  refuse(moveFaults(applied?.units ?? [], units));
  const stored = await resolve(input, units, applied);

  const earlier = [applied, previous?.flux].filter((each) => each !== undefined);
  const [{ stale, conflicts }, leftovers, held] = await Promise.all([
    survey(kube, objectsOf({ ...stored, units: await withDeployKeys(units, state) }), keepsHold(cluster)),
    kube ? findLeftovers(kube, cluster.id, stored) : presumedLeftovers(earlier, stored),
    kube && !keepsHold(cluster) ? listHeld(kube) : [],
  ]);
  refuse(conflicts);
  const prunes = [
    ...leftovers.flatMap((leftover) => pruneNameOf(leftover, stored) ?? []),
    ...reinstalls(
      earlier.flatMap((each) => each.units),
      units,
    ),
  ];
  return {
    stored,
    changes: [
      ...changesOf(
        'remove',
        leftovers.map(({ object }) => object),
      ),
      ...changesOf('apply', [...stale, ...held]),
    ],
    prunes: [...new Set(prunes)],
    notes: [
      ...notesOn(stored, previous?.flux?.units ?? []),
      ...(held.length > 0
        ? [
            `${counted(held.length, "of Flux's objects is", "of Flux's objects are")} on hold. Each will resume, and apply what its source holds now.`,
          ]
        : []),
    ],
  };
}
