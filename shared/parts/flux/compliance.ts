// What Flux's statuses mean, in Azure's terms.
import { type KubeObject, nameOf } from '../../base/kube-object.ts';
import type { ObjectStatus } from '../../contract/flux.ts';
import type { Compliance } from '../../contract/heartbeat.ts';
import { type FluxObject, REQUESTED_AT } from './live.ts';

/** By `nameOf`. */
export type FluxObjects = ReadonlyMap<string, FluxObject>;

type Verdict = Pick<ObjectStatus, 'complianceState' | 'reason' | 'message'>;

const WORST_FIRST: Compliance[] = ['Non-Compliant', 'Unknown', 'Pending', 'Suspended', 'Compliant'];
/** Flux reports these as failures, but they only mean that something else has to come first. */
const WAITING_REASONS = ['DependencyNotReady', 'SourceNotReady', 'NoSourceArtifact'];

export function worstFirst(statuses: ObjectStatus[]): ObjectStatus[] {
  return statuses.toSorted(
    (a, b) => WORST_FIRST.indexOf(a.complianceState) - WORST_FIRST.indexOf(b.complianceState),
  );
}

const pending = (reason: string, message: string): Verdict => ({
  complianceState: 'Pending',
  reason,
  message,
});

export function deployedRelease({ status }: FluxObject): FluxObject['status']['history'][number] | undefined {
  return status.history.find((release) => release.status === 'deployed');
}

function revisionOf(object: FluxObject): string | undefined {
  return (
    object.status.artifact?.revision ??
    object.status.lastAppliedRevision ??
    deployedRelease(object)?.chartVersion
  );
}

/** The revision of its source. */
function offeredTo({ metadata, spec }: FluxObject, all: FluxObjects): string | undefined {
  const reference = spec.chartRef?.kind === 'HelmChart' ? spec.chartRef : spec.sourceRef;
  const source =
    reference && all.get(`${reference.kind} ${reference.namespace ?? metadata.namespace}/${reference.name}`);
  return source?.status.artifact?.revision;
}

function verdictOn(object: FluxObject, all: FluxObjects): Verdict {
  const { kind, metadata, spec, status } = object;
  if (metadata.deletionTimestamp) return pending('Deleting', 'It is being deleted.');
  if (spec.suspend) return { complianceState: 'Suspended', reason: 'Suspended', message: 'It is suspended.' };
  if (kind === 'HelmRepository' && spec.type === 'oci') {
    return {
      complianceState: 'Compliant',
      reason: 'Static',
      message: 'An OCI registry has no index to fetch.',
    };
  }

  // Ready comes first: a failure that Flux retries is also Reconciling, and may still be Healthy.
  const ready = status.conditions.find(({ type }) => type === 'Ready');
  if (!ready || (ready.observedGeneration ?? status.observedGeneration) !== metadata.generation) {
    return pending('NotObserved', 'Flux has not looked at its current spec yet.');
  }
  const { reason, message } = ready;
  if (ready.status === 'Unknown' || WAITING_REASONS.includes(reason)) return pending(reason, message);
  const request = metadata.annotations[REQUESTED_AT];
  if (request !== undefined && request !== status.lastHandledReconcileAt) {
    return pending('Requested', 'Flux has been asked to reconcile it.');
  }
  const offered = offeredTo(object, all);
  // A version that one index lacks may be in the next.
  if (kind === 'HelmChart' && offered && offered !== (status.observedSourceArtifactRevision ?? offered))
    return pending('Behind', `It has yet to read ${offered}.`);
  if (ready.status === 'False') {
    const isSourceAwaited =
      reason === 'ArtifactFailed' && /^Source artifact not found|^Source is not ready/.test(message);
    return isSourceAwaited ? pending(reason, message) : { complianceState: 'Non-Compliant', reason, message };
  }
  if (kind !== 'HelmChart' && offered !== undefined && offered !== revisionOf(object))
    return pending('Behind', `It has yet to apply ${offered}.`);
  return { complianceState: 'Compliant', reason, message };
}

function releasePropertiesOf(object: FluxObject): ObjectStatus['helmReleaseProperties'] {
  const { metadata, spec, status } = object;
  const [namespace = metadata.namespace ?? '', name = spec.chartRef?.name] =
    status.helmChart?.split('/') ?? [];
  return {
    lastRevisionApplied: deployedRelease(object)?.version,
    helmChartRef: name === undefined ? undefined : { namespace, name },
    failureCount: status.failures,
    installFailureCount: status.installFailures,
    upgradeFailureCount: status.upgradeFailures,
  };
}

function identityOf({ kind, metadata }: KubeObject): Pick<ObjectStatus, 'kind' | 'namespace' | 'name'> {
  return { kind, namespace: metadata.namespace ?? '', name: metadata.name };
}

export function unknownStatus(object: KubeObject, reason: string, message: string): ObjectStatus {
  return { ...identityOf(object), complianceState: 'Unknown', reason, message, statusConditions: [] };
}

export function statusOf(object: FluxObject, all: FluxObjects): ObjectStatus {
  return {
    ...identityOf(object),
    ...verdictOn(object, all),
    revision: revisionOf(object),
    statusConditions: object.status.conditions.map(({ observedGeneration, ...condition }) => condition),
    helmReleaseProperties: object.kind === 'HelmRelease' ? releasePropertiesOf(object) : undefined,
  };
}

/** The Flux objects that these made, and that those made in turn. Inventories tell, since anyone can set a label. */
export function statusesOfDescendants(roots: FluxObject[], all: FluxObjects): ObjectStatus[] {
  const family = new Map(roots.map((root) => [nameOf(root), root]));
  const statuses: ObjectStatus[] = [];
  for (const parent of family.values()) {
    for (const { id } of parent.status.inventory?.entries ?? []) {
      const [namespace, name, group, kind] = id.split('_');
      const child = all.get(`${kind} ${namespace}/${name}`);
      if (!child?.apiVersion.startsWith(`${group}/`) || family.has(nameOf(child))) continue;
      family.set(nameOf(child), child);
      const appliedBy = { namespace: parent.metadata.namespace ?? '', name: parent.metadata.name };
      statuses.push({ ...statusOf(child, all), appliedBy });
    }
  }
  return statuses;
}
