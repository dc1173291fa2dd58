// Which changes of version are safe, and what goes before them.

import type { Fault } from '../base/errors.ts';
import type { Warning } from '../contract/warnings.ts';
import { KubeClient, stepAccess } from '../kube/client.ts';
import { controlPlanesOf } from '../model/generation.ts';
import { type Facts, installedVersion } from '../model/observation.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import { isMinorAlone, isOlder, minorOf, nextMinor } from '../spec/version-table.ts';
import type { Release } from '../spec/versions.ts';
import type { Candidate } from './candidate.ts';
import type { Membership } from './etcd/membership.ts';
import type { PlanInput } from './input.ts';
import { removedApiWarnings } from './removed-apis.ts';
import { withoutNodes } from './skip-node.ts';

const VERSIONED = ['kubernetes', 'etcd'] as const;
/** Earlier patches can bring removed members back to life when 3.6 reads their data. */
const ETCD_BEFORE_3_6 = '3.5.26';

interface Step {
  /** Of the last generation that was applied whole. */
  from?: Release;
  to: Release;
}

export function versionFaults(step: Required<Step>): Fault[] {
  return VERSIONED.flatMap((name) => {
    const [from, to] = [step.from.versions[name], step.to.versions[name]];
    if (isOlder(to, from)) {
      return {
        cause: `${name} cannot be downgraded from ${from} to ${to}.`,
        remedy: `Keep it at ${from}, or later.`,
      };
    }
    if (minorOf(from) === minorOf(to)) return [];
    if (minorOf(to) !== nextMinor(from)) {
      return {
        cause: `${name} cannot skip a minor version (${from} to ${to}).`,
        remedy: `Upgrade to ${nextMinor(from)} first.`,
      };
    }
    if (name !== 'etcd' || !isOlder(from, ETCD_BEFORE_3_6) || minorOf(to) !== '3.6') return [];
    return {
      cause: `etcd can go to 3.6 only from ${ETCD_BEFORE_3_6} or later, and is at ${from}.`,
      remedy: 'Apply a later 3.5 with artifacts.versions.etcd first.',
    };
  });
}

/** An upgrade that failed can be taken back only until a host has kept the new minor, which writes data its own way. */
export function* checkNotAhead(facts: Facts, { versions }: Release): Generator<Omit<Fault, 'host'>> {
  for (const [program, wanted] of Object.entries({
    'kube-apiserver': versions.kubernetes,
    etcd: versions.etcd,
  })) {
    const found = installedVersion(facts, program);
    if (!found || !isOlder(minorOf(wanted), minorOf(found))) continue;
    yield {
      cause: `It already runs ${program} ${found}, which cannot go back to ${wanted}.`,
      remedy: 'Finish the upgrade.',
    };
  }
}

/** The member that saves a snapshot first, if the versions or the members change and one is running. */
export function snapshotHost(
  hosts: Candidate[],
  membership: Membership,
  { from, to }: Step,
): string | undefined {
  const isUpgrade = VERSIONED.some((name) => from && from.versions[name] !== to.versions[name]);
  if (!isUpgrade && membership.joining.length + membership.leaving.length === 0) return undefined;
  const host = hosts.find(({ node, facts }) => membership.staying.includes(node) && facts.units.etcd?.active);
  return host?.node.hostname_override;
}

export function upgradeNotes({ from, to }: Step): string[] {
  const { versions, raisedFrom } = to;
  const minor = minorOf(versions.kubernetes);
  const notes = [
    from &&
      minorOf(from.versions.kubernetes) !== minor &&
      `Kubernetes ${minor} cannot be taken back once a control plane runs it.`,
    raisedFrom &&
      `A rollout has set this cluster to v${versions.kubernetes}, which it keeps. Change kubernetes_version from ${raisedFrom} to ${isMinorAlone(raisedFrom) ? `"${minor}"` : `v${versions.kubernetes}`} in its spec.`,
  ];
  return notes.flatMap((note) => note || []);
}

/** An API server's metrics are megabytes, so a run that changes no minor does not read them. */
export async function upgradeWarnings(
  { draft, connections, skipNodes, isPreview }: PlanInput,
  keys: ClusterKeys,
  { from, to }: Required<Step>,
): Promise<Warning[]> {
  const running = from.versions.kubernetes;
  if (!isPreview && minorOf(running) === minorOf(to.versions.kubernetes)) return [];
  const access = await stepAccess(keys);
  const servers = controlPlanesOf(withoutNodes(draft, skipNodes));
  return removedApiWarnings(
    servers.map((node) => KubeClient.connect(connections, [node], access)),
    running,
  );
}
