// Statuses are stored unsealed, so that the API's read-only role can serve them without opening a spec.

import { z } from 'zod';
import { sha256 } from '../../base/digest.ts';
import {
  type ConfigurationStatus,
  configurationStatusSchema,
  type ExtensionStatus,
  extensionStatusSchema,
} from '../../contract/flux.ts';
import { storedForm } from '../../format/forms.ts';
import type { ClusterState } from '../../store/cluster-state.ts';
import type { UnitStatus } from './unit-status.ts';

const PREFIX = 'flux/';
const nameOfReport = (role: string, name: string): string => `${PREFIX}${role}/${name}`;
const indexSchema = z.object({ role: z.string(), name: z.string(), digest: z.string() });

const INDEX = storedForm('fluxReport', indexSchema);
const CONFIGURATION = storedForm('fluxConfigurationReport', configurationStatusSchema);
const EXTENSION = storedForm('fluxExtensionReport', extensionStatusSchema);

/** Flux rewrites these on each pass, even when nothing has happened. */
const RESTLESS = ['statusUpdatedAt', 'statusConditions', 'time', 'failureCount'];

function digestOf(status: UnitStatus['status']): string {
  return sha256(JSON.stringify(status, (key, value) => (RESTLESS.includes(key) ? undefined : value)));
}

/** Writes those that changed, and deletes those of units that have gone. */
export async function saveReports(state: ClusterState, statuses: UnitStatus[]): Promise<void> {
  const stored = await state.reports(PREFIX, INDEX);
  const digests = new Map(stored.map(({ role, name, digest }) => [nameOfReport(role, name), digest]));
  for (const { unit, status } of statuses) {
    const [name, digest] = [nameOfReport(unit.role, unit.name), digestOf(status)];
    if (digests.get(name) !== digest) await state.putReport(name, { ...status, role: unit.role, digest });
    digests.delete(name);
  }
  for (const name of digests.keys()) await state.deleteReport(name);
}

export function configurationReports(state: ClusterState): Promise<ConfigurationStatus[]> {
  return state.reports(nameOfReport('configuration', ''), CONFIGURATION);
}

export function configurationReport(
  state: ClusterState,
  name: string,
): Promise<ConfigurationStatus | undefined> {
  return state.report(nameOfReport('configuration', name), CONFIGURATION);
}

export function extensionReports(state: ClusterState): Promise<ExtensionStatus[]> {
  return state.reports(nameOfReport('extension', ''), EXTENSION);
}

export function extensionReport(state: ClusterState, name: string): Promise<ExtensionStatus | undefined> {
  return state.report(nameOfReport('extension', name), EXTENSION);
}

/** The public halves of the repositories' SSH keys, by configuration. */
export async function repositoryPublicKeys(state: ClusterState): Promise<Record<string, string>> {
  const reports = await configurationReports(state);
  return Object.fromEntries(
    reports.flatMap(({ name, repositoryPublicKey: key }) => (key ? [[name, key]] : [])),
  );
}
