// The "Configure Flux" step, as stages that are each safe to repeat.

import { type Fault, PermanentError } from '../../base/errors.ts';
import { type KubeObject, nameOf, pathOf } from '../../base/kube-object.ts';
import { counted } from '../../contract/counted.ts';
import type { Plan } from '../../contract/plan.ts';
import { type StoredFlux, titleOf, type Unit } from '../../model/flux.ts';
import type { PartObservation } from '../part.ts';
import { controllerProblems, definitionProblems, foreignFaults } from './controllers.ts';
import { createDeployKeys, withDeployKeys } from './deploy-keys.ts';
import { keepsHold, releaseHeld } from './hold.ts';
import { FLUX_KINDS, isOneOf } from './kinds.ts';
import { REQUESTED_AT } from './live.ts';
import { describeUnits, reportUnits } from './observe.ts';
import { applyInOrder, type Survey, survey } from './ownership.ts';
import { fluxRedactorOf } from './redaction.ts';
import { removeLeftovers } from './remove.ts';
import { redactorFor } from './secrets.ts';
import type { UnitStatus } from './unit-status.ts';

const START_SECONDS = 300;
const REMOVE_SECONDS = 900;

export interface ConfigureInput extends Omit<PartObservation, 'home'> {
  plan: Pick<Plan, 'addons' | 'prunes'>;
  /** A repair removes nothing, and waits neither for the controllers nor for compliance. */
  isRepair: boolean;
  /** Makes what was stored durable. */
  flush(): Promise<void>;
}

interface Work extends ConfigureInput {
  stored: StoredFlux;
  /** Spent waiting in this stage. */
  elapsedSeconds: number;
}

/** Returns what it waits for, or nothing once it is through. */
type Stage = (work: Work) => Promise<string | undefined>;

function refuse(faults: Fault[]): void {
  if (faults.length > 0) throw new PermanentError(faults);
}

function waitingFor(
  reason: string,
  { elapsedSeconds }: Work,
  limitSeconds: number,
  remedy: string,
): string | undefined {
  if (reason === '') return undefined;
  if (elapsedSeconds < limitSeconds) return reason;
  throw new PermanentError({ cause: `After ${counted(limitSeconds / 60, 'minute')}: ${reason}`, remedy });
}

function stillLeaving(names: string[], work: Work): string | undefined {
  return waitingFor(
    names.length > 0 ? `Waiting for the deletion of ${names.join(', ')}.` : '',
    work,
    REMOVE_SECONDS,
    "'kubectl describe' shows what holds it up. Then run 'keelson up' again.",
  );
}

/** What is leaving needs its controller and its account in order to finish, so the rest is applied meanwhile. */
async function applyStale({ kube, cluster }: Work, objects: KubeObject[]): Promise<Survey> {
  const found = await survey(kube, objects, keepsHold(cluster));
  const { stale, leaving, conflicts } = found;
  refuse(conflicts);
  if (leaving.some(({ kind }) => kind === 'Namespace')) return found;
  await applyInOrder(
    kube,
    stale.filter((object) => !leaving.includes(object)),
  );
  return found;
}

const install: Stage = async (work) => {
  const { kube, stored } = work;
  refuse(await foreignFaults(kube, stored));
  const { leaving } = await applyStale(work, stored.installation?.objects ?? []);
  return stillLeaving(leaving.map(nameOf), work);
};

const start: Stage = async (work) => {
  const { kube, stored, isRepair } = work;
  const problems = [
    ...(await definitionProblems(kube, stored.installation?.objects ?? [])),
    ...(isRepair ? [] : await controllerProblems(kube, stored)),
  ];
  const remedy =
    "Check that the nodes can pull Flux's images. 'kubectl -n flux-system describe pods' says more.";
  return waitingFor(problems.join(' '), work, START_SECONDS, remedy);
};

/** Before anything is applied, so that a tenant never meets the rights of its namespace's last user. */
const remove: Stage = async (work) => {
  const { cluster, state, stored, isRepair } = work;
  if (isRepair) return undefined;
  const applied = (await state.generation(cluster.appliedGeneration))?.flux;
  return stillLeaving(
    await removeLeftovers({ ...work, clusterId: cluster.id, wanted: stored, applied }),
    work,
  );
};

async function requestReconciliation({ kube, isRepair }: Work, { objects }: Unit): Promise<void> {
  const now = new Date().toISOString();
  for (const object of objects.filter((each) => isOneOf(FLUX_KINDS, each))) {
    // A release that has used up its retries gets new ones when someone runs `up`.
    const retries = object.kind === 'HelmRelease' && !isRepair && { 'reconcile.fluxcd.io/resetAt': now };
    await kube.patch(pathOf(object), { metadata: { annotations: { [REQUESTED_AT]: now, ...retries } } });
  }
}

/** Returns the objects that have to finish leaving first. */
async function applyUnit(work: Work, unit: Unit): Promise<string[]> {
  const { stale, leaving } = await applyStale(work, unit.objects);
  if (leaving.length > 0) return leaving.map(nameOf);
  // Flux does not watch Secrets or rights, and a new path or version may be newer than what it has fetched.
  // An old success must not satisfy a run that waits.
  if (stale.length > 0 || (unit.waitSeconds !== undefined && !work.isRepair))
    await requestReconciliation(work, unit);
  return [];
}

/** One unit that is refused holds up none of the others. */
const apply: Stage = async (work) => {
  const { kube, state, stored, cluster } = work;
  if (await createDeployKeys(stored.units, state)) await work.flush();
  const leaving: string[] = [];
  const faults: Fault[] = [];
  for (const unit of await withDeployKeys(stored.units, state)) {
    try {
      leaving.push(...(await applyUnit(work, unit)));
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      const redact = (text: string): string =>
        fluxRedactorOf(work.generation)(redactorFor(unit.objects)(text));
      faults.push(
        ...error.faults.map((fault) => ({ ...fault, cause: `${titleOf(unit)}: ${redact(fault.cause)}` })),
      );
    }
  }
  refuse(faults);
  if (!keepsHold(cluster) && leaving.length === 0) await releaseHeld(kube, stored);
  return stillLeaving(leaving, work);
};

function keyHintFor({ unit, status }: UnitStatus): string {
  const isUnread = 'repositoryPublicKey' in status && unit.deployKeySecret && !status.sourceSyncedCommitId;
  return isUnread ? `\nThe repository has to accept this deploy key: ${status.repositoryPublicKey}` : '';
}

/** Flux retries a failure, which may pass, so only a stall ends the wait early. */
const reconcile: Stage = async (work) => {
  const { stored, isRepair, elapsedSeconds } = work;
  if (isRepair || stored.units.every((unit) => unit.waitSeconds === undefined)) return undefined;
  const awaited = (await reportUnits(work, stored)).filter(
    ({ unit, status }) =>
      unit.waitSeconds !== undefined && !['Compliant', 'Suspended'].includes(status.complianceState),
  );
  const describe = (each: UnitStatus): string => describeUnits([each]) + keyHintFor(each);
  refuse(
    awaited
      .filter(({ unit, isStalled }) => isStalled || elapsedSeconds >= (unit.waitSeconds ?? 0))
      .map((each) => ({
        cause: `${each.isStalled ? 'Flux has given up' : `After ${counted(each.unit.waitSeconds ?? 0, 'second')}`}: ${describe(each)}`,
        remedy:
          "Correct what it names, or allow a longer reconciliation_wait_duration. Then run 'keelson up' again.",
      })),
  );
  return awaited.map(describe).join('\n') || undefined;
};

const STAGES = Object.entries({ install, start, remove, apply, reconcile });

/** Goes on from `stage`, as far as it can without waiting. */
export async function configureFlux(
  input: ConfigureInput,
  poll: { stage: string; elapsedSeconds: number },
): Promise<{ done: string } | { waiting: string; stage: string }> {
  const stored = input.generation.flux;
  if (!stored) return { done: 'nothing to do' };
  const first = STAGES.findIndex(([name]) => name === poll.stage);
  for (const [stage, run] of STAGES.slice(Math.max(first, 0))) {
    const waiting = await run({
      ...input,
      stored,
      elapsedSeconds: stage === poll.stage ? poll.elapsedSeconds : 0,
    });
    if (waiting) return { waiting, stage };
  }
  const count = (role: Unit['role']): string =>
    counted(stored.units.filter((unit) => unit.role === role).length, role);
  const flux = stored.installation ? `Flux ${stored.installation.version}, ` : '';
  return { done: `${flux}${count('configuration')}, ${count('extension')}` };
}
