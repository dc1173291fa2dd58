import { describeFault } from '../../base/errors.ts';
import { type StoredFlux, titleOf } from '../../model/flux.ts';
import type { PartObservation, PartVerdict } from '../part.ts';
import { controllerProblems, foreignFaults } from './controllers.ts';
import { withDeployKeys } from './deploy-keys.ts';
import { fluxRedactorOf } from './redaction.ts';
import { saveReports } from './reports.ts';
import { observeUnits, type UnitStatus } from './unit-status.ts';

export function describeUnits(statuses: UnitStatus[]): string {
  return statuses
    .map(({ unit, status }) => `${titleOf(unit)} is ${status.complianceState}. ${status.message}`)
    .join('\n');
}

/** Looks at each unit, and stores what it saw. */
export async function reportUnits(
  { kube, state, generation }: Omit<PartObservation, 'home'>,
  stored: StoredFlux,
): Promise<UnitStatus[]> {
  const units = await withDeployKeys(stored.units, state);
  const statuses = await observeUnits(kube, units, fluxRedactorOf(generation));
  await saveReports(state, statuses);
  return statuses;
}

function verdictOnUnits(statuses: UnitStatus[]): PartVerdict {
  const having = (...states: string[]): UnitStatus[] =>
    statuses.filter(({ status }) => states.includes(status.complianceState));
  const [failing, unsettled, suspended] = [
    having('Non-Compliant'),
    having('Pending', 'Unknown'),
    having('Suspended'),
  ];
  if (failing.length > 0) return { status: 'False', reason: 'NonCompliant', message: describeUnits(failing) };
  if (unsettled.length > 0)
    return { status: 'Unknown', reason: 'Pending', message: describeUnits(unsettled) };
  if (statuses.length === 0)
    return { status: 'True', reason: 'Installed', message: 'Flux runs, with nothing configured.' };
  const count = `${statuses.length - suspended.length} of ${statuses.length} compliant`;
  return suspended.length > 0
    ? {
        status: 'True',
        reason: 'Suspended',
        message: `${count}; suspended: ${suspended.map(({ unit }) => titleOf(unit)).join(', ')}.`,
      }
    : { status: 'True', reason: 'Compliant', message: `${count}.` };
}

/** Undefined for a cluster on which Keelson configures no Flux. */
export async function observeFlux(input: PartObservation): Promise<PartVerdict | undefined> {
  const { kube, generation } = input;
  const stored = generation.flux;
  if (!stored) return undefined;
  const [statuses, problems, faults] = await Promise.all([
    reportUnits(input, stored),
    controllerProblems(kube, stored),
    foreignFaults(kube, stored),
  ]);
  if (!stored.installation && statuses.length === 0) return undefined;
  if (faults.length > 0)
    return { status: 'False', reason: 'ForeignFlux', message: faults.map(describeFault).join('\n') };
  // What the objects say may be long out of date.
  if (problems.length > 0) return { status: 'False', reason: 'ControllersDown', message: problems.join(' ') };
  return verdictOnUnits(statuses);
}
