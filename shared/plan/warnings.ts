// What no repair mends, and someone should hear of before it becomes an outage or a loss.

import { secondsOf } from '../base/duration.ts';
import { describeFault } from '../base/errors.ts';
import { listed } from '../contract/plan-text.ts';
import { waitsForFinish } from '../contract/rotation.ts';
import type { Warning } from '../contract/warnings.ts';
import { hindrancesOf } from '../host/hindrances.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Facts } from '../model/observation.ts';
import { isDue } from '../model/schedule.ts';
import { trialFault } from '../model/trial.ts';
import { DAY_MS } from '../pki/certificates.ts';
import { authorityExpiry, type ClusterKeys } from '../pki/cluster-keys.ts';
import { hasLostKeys, KEYS_LOST } from '../pki/lost-keys.ts';
import { lifetimeMsOf } from '../pki/node-certificates.ts';
import { backupSettingsOf } from '../spec/backup-settings.ts';
import { RENEWED_BY_UP, WARNED_OF } from '../spec/blocks/certificates.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { redact } from '../spec/secrets.ts';
import { backupWarnings } from './backup-standing.ts';

const DEFAULT_QUOTA_BYTES = 2 * 1024 ** 3;
const NEAR_QUOTA = 0.8;
/** The kubelet starts to evict pods at 85% to 90%. */
const LOW_DISK_PERCENT = 85;
const CERTIFICATE_NOTICE_MS = 30 * DAY_MS;
const AUTHORITY_NOTICE_MS = 180 * DAY_MS;
/** Several ticks. */
const SILENCE_MS = 30 * 60 * 1000;
const MAX_HOSTS_NAMED = 5;

type Upkeep = NonNullable<Facts['upkeep']>;

interface HostRule {
  kind: string;
  remedy: string;
  finding(upkeep: Upkeep, spec: Spec, nowMs: number): string | undefined;
}

function minuteOf(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 16)}Z`;
}

function firstOf(lines: string[]): string {
  return listed(lines, MAX_HOSTS_NAMED).join('\n');
}

const HOST_RULES: HostRule[] = [
  {
    kind: 'BackupStale',
    remedy: "Read 'journalctl -u keelson-backup' on the host.",
    finding({ backupAge = 0, uploadAge = 0, backupError = '' }, spec, nowMs) {
      const { isScheduled, intervalSeconds, tickSeconds, s3 } = backupSettingsOf(spec);
      const [what, age] = s3 && uploadAge > backupAge ? ['reached S3', uploadAge] : ['been saved', backupAge];
      if (!isScheduled || age <= 2 * (intervalSeconds + tickSeconds)) return undefined;
      return `No backup has ${what} since ${minuteOf(nowMs - age * 1000)}. ${backupError}`.trim();
    },
  },
  {
    kind: 'EtcdNearQuota',
    remedy:
      "At the quota it takes no writes. Run 'etcdctl defrag', or raise quota-backend-bytes in services.etcd.extra_args.",
    finding({ etcdBytes = 0 }, { services }) {
      const quota = Number(services.etcd.extra_args['quota-backend-bytes']) || DEFAULT_QUOTA_BYTES;
      const share = etcdBytes / quota;
      return share >= NEAR_QUOTA
        ? `etcd's database is at ${Math.floor(share * 100)}% of its quota.`
        : undefined;
    },
  },
  {
    kind: 'DiskLow',
    remedy: 'Free some space before the kubelet evicts pods.',
    finding({ disks }) {
      const full = disks.filter(({ percentUsed }) => percentUsed >= LOW_DISK_PERCENT);
      return full.map(({ mount, percentUsed }) => `${mount} is ${percentUsed}% full.`).join(' ') || undefined;
    },
  },
  {
    kind: 'RebootPending',
    remedy: "Run 'keelson node reboot' for it, or 'keelson node patch'.",
    finding: ({ rebootReason }) => rebootReason && `It has to reboot, since ${rebootReason}.`,
  },
  {
    kind: 'CertificatesExpiring',
    remedy: "Run 'keelson reconcile', which renews it.",
    finding({ certificatesExpireAt: expiry }, spec, nowMs) {
      // A host may also hold a certificate that the spec supplied, with a life of its own.
      const notice = Math.min(lifetimeMsOf(spec) * WARNED_OF, CERTIFICATE_NOTICE_MS);
      if (expiry === undefined || expiry - nowMs > notice) return undefined;
      return `A certificate is valid only until ${minuteOf(expiry)}.`;
    },
  },
];

function hindranceWarnings(spec: Spec, hosts: { node: NodeSpec; facts: Facts }[]): Warning[] {
  const found = hosts.flatMap(({ node, facts }) =>
    hindrancesOf({ spec, node, facts }).map((hindrance) => ({ ...hindrance, host: node.hostname_override })),
  );
  return [...new Set(found.map(({ kind }) => kind))].map((kind) => {
    const lines = found.filter((hindrance) => hindrance.kind === kind).map(describeFault);
    return { kind, message: redact(firstOf(lines), spec) };
  });
}

const KEY_LOST_WARNING: Warning = { kind: 'AuthorityKeyLost', message: describeFault(KEYS_LOST) };

export function inspectionWarnings(
  spec: Spec,
  hosts: { node: NodeSpec; facts: Facts }[],
  keys: ClusterKeys | undefined,
  nowMs: number,
): Warning[] {
  const warnings = HOST_RULES.flatMap(({ kind, remedy, finding }) => {
    const found = hosts.flatMap(({ node, facts: { upkeep } }) => {
      const text = upkeep && finding(upkeep, spec, nowMs);
      return text ? `${node.hostname_override}: ${text}` : [];
    });
    const cause = redact(firstOf(found), spec);
    return found.length > 0 ? { kind, message: describeFault({ cause, remedy }) } : [];
  });
  warnings.push(...hindranceWarnings(spec, hosts));
  if (keys && hasLostKeys(keys)) warnings.push(KEY_LOST_WARNING);
  const expiry = keys ? authorityExpiry(keys) : Number.POSITIVE_INFINITY;
  const notice = Math.min(
    AUTHORITY_NOTICE_MS,
    secondsOf(spec.certificates.ca_lifetime) * 1000 * RENEWED_BY_UP,
  );
  if (expiry - nowMs > notice) return warnings;
  const fault = {
    cause: `Its CA is valid only until ${minuteOf(expiry)}.`,
    remedy: "Run 'keelson rotate ca'.",
  };
  return [...warnings, { kind: 'AuthorityExpiring', message: describeFault(fault) }];
}

/** A schedule that has stopped cannot say so, so this is worked out whenever the cluster is read. */
export function silenceWarning(cluster: Cluster, nowMs: number): Warning | undefined {
  if (!cluster.nextCheckAt || !isDue(cluster, nowMs - SILENCE_MS)) return undefined;
  const message = describeFault({
    cause: `No check ran when one was due at ${minuteOf(cluster.nextCheckAt)}. Without checks, nothing repairs drift or renews certificates.`,
    remedy: "Keep 'keelson serve' running, or on AWS look at the reconcile machine and its rule.",
  });
  return { kind: 'ScheduleSilent', message };
}

export function warningsOf(cluster: Cluster, nowMs: number): Warning[] {
  const { name, warnings = [], rotation, lock } = cluster;
  const all = [...warnings, silenceWarning(cluster, nowMs), ...backupWarnings(cluster, nowMs)];
  if (cluster.takeover && !lock)
    all.push({ kind: 'TakeoverUnfinished', message: describeFault(trialFault(cluster)) });
  if (rotation && !lock) {
    const flag = rotation.stage === 'active' && waitsForFinish(rotation.kind) ? ' --finish' : '';
    const remedy = `Run 'keelson rotate ${rotation.kind} ${name}${flag}'.`;
    all.push({
      kind: 'RotationUnfinished',
      message: describeFault({ cause: `A rotation stands at the stage "${rotation.stage}".`, remedy }),
    });
  }
  return all.filter((warning) => warning !== undefined);
}
