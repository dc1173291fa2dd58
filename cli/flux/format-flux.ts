import type { KeelsonClient } from '../../shared/contract/client.ts';
import { counted } from '../../shared/contract/counted.ts';
import type { ConfigurationStatus, ExtensionStatus, ObjectStatus } from '../../shared/contract/flux.ts';
import { paintState } from '../terminal/colour.ts';
import { indent, table } from '../terminal/output.ts';

type Status = ConfigurationStatus | ExtensionStatus;

function shortened(revision = ''): string {
  return revision.replace(/(sha(?:1|256):[0-9a-f]{12})[0-9a-f]+/, '$1');
}

/** Flux's messages are too long for a column. */
function withMessages(rows: string[][], messages: [subject: string, message: string][]): string {
  const said = messages
    .filter(([, message]) => message)
    .map(([subject, message]) => `${subject}:\n${indent(message)}`);
  return [table(rows), ...said].join('\n\n');
}

function formatList<Each extends Status>(
  statuses: Each[],
  [first, last]: [string, string],
  lastOf: (status: Each) => string,
): string {
  const rows = statuses.map((status) => [
    status.name,
    status.scope,
    paintState(status.complianceState),
    lastOf(status),
  ]);
  return withMessages(
    [[first, 'SCOPE', 'COMPLIANCE', last], ...rows],
    statuses.map(({ name, message }) => [name, message]),
  );
}

export function formatConfigurations(statuses: ConfigurationStatus[]): string {
  return formatList(statuses, ['CONFIGURATION', 'REVISION'], (status) =>
    shortened(status.sourceSyncedCommitId),
  );
}

export function formatExtensions(statuses: ExtensionStatus[]): string {
  return formatList(statuses, ['EXTENSION', 'VERSION'], (status) => status.currentVersion ?? '');
}

function formatDetail(
  status: Status,
  objects: ObjectStatus[],
  facts: Record<string, string | undefined>,
): string {
  const {
    name,
    complianceState,
    statusUpdatedAt,
    scope,
    namespace,
    provisioningState,
    properties,
    objectCount,
  } = status;
  const known = Object.entries({ scope, namespace, provisioningState, ...properties, ...facts }).flatMap(
    ([key, value]) => (value === undefined ? [] : [[key, value]]),
  );
  const titleOf = (object: ObjectStatus): string => `${object.kind} ${object.namespace}/${object.name}`;
  const rows = objects.map((object) => [
    titleOf(object),
    paintState(object.complianceState),
    shortened(object.revision),
    object.appliedBy?.name ?? '',
  ]);
  const unwell = objects.filter((object) => !['Compliant', 'Suspended'].includes(object.complianceState));
  return [
    `${name}: ${complianceState} (last change seen ${statusUpdatedAt})`,
    table(known),
    withMessages(
      [['OBJECT', 'COMPLIANCE', 'REVISION', 'APPLIED BY'], ...rows],
      unwell.map((object) => [titleOf(object), object.message]),
    ),
    ...(objectCount > objects.length
      ? [`... and ${counted(objectCount - objects.length, 'more object')}`]
      : []),
  ].join('\n\n');
}

export function formatConfiguration(status: ConfigurationStatus): string {
  const { sourceSyncedCommitId, sourceUpdatedAt, repositoryPublicKey } = status;
  return formatDetail(status, status.statuses, {
    sourceSyncedCommitId,
    sourceUpdatedAt,
    repositoryPublicKey,
  });
}

export function formatExtension(status: ExtensionStatus): string {
  return formatDetail(status, status.objects, { currentVersion: status.currentVersion });
}

/** Flux's share of `keelson status`, for a cluster that has the Flux part. */
export async function fluxStatus(
  client: KeelsonClient,
  name: string,
): Promise<{ json: object; text: string }> {
  const [flux, extensions] = await Promise.all([
    client.flux.configurations(name),
    client.flux.extensions(name),
  ]);
  const tables = [
    flux.length > 0 && formatConfigurations(flux),
    extensions.length > 0 && formatExtensions(extensions),
  ];
  return { json: { flux, extensions }, text: tables.filter(Boolean).join('\n\n') };
}
