// Where a cluster's newest backups are, and when the home is due another. It reads only what a check has seen anyway.

import { describeFault } from '../base/errors.ts';
import type { BackupStatus, HostedBackup } from '../contract/snapshots.ts';
import type { Warning } from '../contract/warnings.ts';
import type { Cluster } from '../model/cluster.ts';
import { isExported } from '../model/lifecycle.ts';
import type { Facts } from '../model/observation.ts';
import { homeIntervalOf } from '../spec/backup-settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { isSetAside, mergeListings } from './backup-listings.ts';

/** Between two of the schedule's attempts. */
const RETRY_SECONDS = 60 * 60;
/** Beyond two intervals, for the timer's tick and the next check. */
const GRACE_SECONDS = 30 * 60;

export function newestOnHosts(hosts: { node: NodeSpec; facts: Facts }[]): HostedBackup | undefined {
  // In the catalogue's order, so that both give a snapshot that several hosts saved the same time.
  const listings = hosts
    .map(({ node, facts }) => ({
      host: node.hostname_override,
      lines: facts.upkeep?.newestBackup ? [facts.upkeep.newestBackup] : [],
    }))
    .sort((a, b) => (a.host < b.host ? -1 : 1));
  const newest = mergeListings(listings).find((snapshot) => !isSetAside(snapshot));
  if (!newest) return undefined;
  const inS3 = hosts.some(({ facts }) => facts.upkeep?.uploaded?.includes(newest.name));
  return { name: newest.name, savedAt: newest.savedAt, hosts: newest.hosts, inS3 };
}

function homeAgeSeconds({ homeBackup }: Cluster, nowMs: number): number {
  return homeBackup ? (nowMs - Date.parse(homeBackup.savedAt)) / 1000 : Number.POSITIVE_INFINITY;
}

export function isHomeDue(cluster: Cluster, spec: Spec, nowMs: number): boolean {
  const interval = homeIntervalOf(spec);
  return interval !== undefined && homeAgeSeconds(cluster, nowMs) >= interval;
}

/** However many hosts save one, the schedule fetches one backup an interval. */
export function isFetchDue(
  cluster: Cluster,
  spec: Spec,
  newest: HostedBackup | undefined,
  nowMs: number,
): boolean {
  const { homeBackup, homeBackupTriedAt = 0 } = cluster;
  if (!newest || !isHomeDue(cluster, spec, nowMs)) return false;
  if (homeBackup && (newest.savedAt <= homeBackup.savedAt || newest.name === homeBackup.name)) return false;
  return nowMs - homeBackupTriedAt >= RETRY_SECONDS * 1000;
}

export function backupStatusOf(cluster: Cluster): BackupStatus | undefined {
  const { newestBackup: onHosts, homeBackup: inHome, linked, appliedGeneration } = cluster;
  return linked || appliedGeneration === 0 ? undefined : { onHosts, inHome };
}

function copyWarning(cluster: Cluster, nowMs: number): Warning | undefined {
  const { name, homeBackup, homeBackupFailure, homeBackupSeconds, lock } = cluster;
  const remedy = `Run 'keelson snapshot save ${name}'.`;
  if (homeBackupFailure) {
    const cause = `The last backup was not copied to this home. ${homeBackupFailure}`;
    return { kind: 'BackupNotCopied', message: describeFault({ cause, remedy }) };
  }
  if (!homeBackupSeconds || lock || homeAgeSeconds(cluster, nowMs) <= 2 * homeBackupSeconds + GRACE_SECONDS)
    return undefined;
  const since = homeBackup ? ` newer than ${homeBackup.savedAt.slice(0, 16)}Z` : '';
  const cause = `This home has no backup${since}, and those on the etcd hosts would be lost with their disks.`;
  return { kind: 'HomeBackupStale', message: describeFault({ cause, remedy }) };
}

function keyWarning({ name, recoveryKeyReadAt }: Cluster): Warning | undefined {
  if (recoveryKeyReadAt) return undefined;
  const message = describeFault({
    cause:
      'Nobody has taken its recovery key. If this home is lost, only that key opens its backups, and lets ' +
      "'keelson recover' take the cluster back without a restart.",
    remedy: `Run 'keelson snapshot key ${name}', and keep what it prints somewhere else.`,
  });
  return { kind: 'RecoveryKeyNotTaken', message };
}

export function backupWarnings(cluster: Cluster, nowMs: number): (Warning | undefined)[] {
  if (!backupStatusOf(cluster) || isExported(cluster) || cluster.lifecycle === 'destroying') return [];
  return [copyWarning(cluster, nowMs), keyWarning(cluster)];
}
