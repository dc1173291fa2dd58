// The status of each configuration and extension, fit to be stored and shown to any reader.
import { nameOf } from '../../base/kube-object.ts';
import type { ConfigurationStatus, ExtensionStatus, ObjectStatus } from '../../contract/flux.ts';
import type { Compliance } from '../../contract/heartbeat.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { Unit } from '../../model/flux.ts';
import {
  deployedRelease,
  type FluxObjects,
  statusesOfDescendants,
  statusOf,
  unknownStatus,
  worstFirst,
} from './compliance.ts';
import { publicKeyOf } from './deploy-keys.ts';
import { FLUX_KINDS, isOneOf } from './kinds.ts';
import { type FluxObject, listFlux } from './live.ts';
import { conflictOver, isKeelsons } from './ownership.ts';
import { redactorFor } from './secrets.ts';

const MAX_MESSAGE_LENGTH = 1000;
const MAX_CONDITIONS = 8;
/** Far below the 400 KB of a table item, so that a page of statuses fits in one response too. */
const MAX_LIST_BYTES = 50_000;

const LEVELS: Record<Compliance, ExtensionStatus['statuses'][number]['level']> = {
  Compliant: 'Information',
  Pending: 'Information',
  Suspended: 'Warning',
  Unknown: 'Warning',
  'Non-Compliant': 'Error',
};

export interface UnitStatus {
  unit: Unit;
  status: ConfigurationStatus | ExtensionStatus;
  /** Flux has given up on it, until its spec or its source changes. */
  isStalled: boolean;
}

type Redact = (text: string) => string;

/** Secrets go before the text is cut, since half of one would no longer be recognised. */
function shown(status: ObjectStatus, redact: Redact): ObjectStatus {
  const clean = (text: string): string => redact(text).trim().slice(0, MAX_MESSAGE_LENGTH);
  const conditions = status.statusConditions.slice(0, MAX_CONDITIONS);
  return {
    ...status,
    message: clean(status.message),
    statusConditions: conditions.map((condition) => ({ ...condition, message: clean(condition.message) })),
  };
}

function fitting(statuses: ObjectStatus[]): ObjectStatus[] {
  let bytes = 0;
  const kept = worstFirst(statuses).filter((status) => {
    bytes += Buffer.byteLength(JSON.stringify(status));
    return bytes <= MAX_LIST_BYTES;
  });
  return statuses.filter((status) => kept.includes(status));
}

function extensionStatusOf({
  kind,
  complianceState,
  reason,
  message,
  statusConditions,
}: ObjectStatus): ExtensionStatus['statuses'][number] {
  return {
    code: reason,
    displayStatus: `${kind} is ${complianceState}`,
    level: LEVELS[complianceState],
    message,
    time: statusConditions.find(({ type }) => type === 'Ready')?.lastTransitionTime,
  };
}

function ownStatuses(unit: Unit, all: FluxObjects): { ours: FluxObject[]; statuses: ObjectStatus[] } {
  const ours: FluxObject[] = [];
  const statuses = unit.objects
    .filter((object) => isOneOf(FLUX_KINDS, object))
    .map((object) => {
      const live = all.get(nameOf(object));
      if (!live) return unknownStatus(object, 'Missing', 'It is not in the cluster.');
      if (!isKeelsons(live)) return unknownStatus(object, 'Conflict', conflictOver(object).cause);
      ours.push(live);
      return statusOf(live, all);
    });
  return { ours, statuses };
}

export function unitStatusOf(unit: Unit, all: FluxObjects, redact: Redact): UnitStatus {
  const { ours, statuses: own } = ownStatuses(unit, all);
  const statuses = [...own, ...statusesOfDescendants(ours, all)].map((status) => shown(status, redact));
  const isSuspended = own.every(({ complianceState }) => complianceState === 'Suspended');
  const [worst] = isSuspended ? statuses : worstFirst(statuses);
  const conflict = own.find(({ reason }) => reason === 'Conflict');
  const complianceState = worst?.complianceState ?? 'Unknown';
  const common = {
    name: unit.name,
    scope: unit.scope,
    namespace: unit.namespace,
    complianceState,
    message:
      worst && complianceState !== 'Compliant'
        ? `${worst.kind} ${worst.namespace}/${worst.name}: ${worst.message}`
        : '',
    provisioningState: conflict ? 'Failed' : ours.length < own.length ? 'Creating' : 'Succeeded',
    errorMessage: conflict?.message,
    properties: unit.properties,
    objectCount: statuses.length,
    statusUpdatedAt: new Date().toISOString(),
  } as const;
  // Each object feeds the next, so one that is still at work may yet end a later one's stall.
  const first = own.find((status) => status.complianceState !== 'Compliant');
  const isStalled =
    first?.complianceState === 'Non-Compliant' &&
    first.statusConditions.some(({ type, status }) => type === 'Stalled' && status === 'True');

  const listed = fitting(statuses);
  if (unit.role === 'extension') {
    const release = ours.find(({ kind }) => kind === 'HelmRelease');
    const currentVersion = release && deployedRelease(release)?.chartVersion;
    return {
      unit,
      isStalled,
      status: { ...common, currentVersion, statuses: listed.map(extensionStatusOf), objects: listed },
    };
  }
  const artifact = ours.find(({ kind }) => kind !== 'Kustomization')?.status.artifact;
  const source = { sourceSyncedCommitId: artifact?.revision, sourceUpdatedAt: artifact?.lastUpdateTime };
  return {
    unit,
    isStalled,
    status: { ...common, ...source, repositoryPublicKey: publicKeyOf(unit), statuses: listed },
  };
}

/** The units come with their deploy keys. */
export async function observeUnits(kube: KubeClient, units: Unit[], redact: Redact): Promise<UnitStatus[]> {
  const objects = units.length > 0 ? await listFlux(kube, FLUX_KINDS) : [];
  const all = new Map(objects.map((object) => [nameOf(object), object]));
  const redactUnits = redactorFor(units.flatMap((unit) => unit.objects));
  return units.map((unit) => unitStatusOf(unit, all, (text) => redact(redactUnits(text))));
}
