import { secondsOfGoDuration } from '../base/duration.ts';
import type { S3Spec } from './blocks/backup.ts';
import { hasExternalEtcd, isLinked, type Spec } from './schema.ts';

const DEFAULTS = { intervalSeconds: 12 * 60 * 60, keep: 6, timeoutSeconds: 300 };
const MAX_TICK_SECONDS = 5 * 60;

export interface BackupSettings {
  isScheduled: boolean;
  intervalSeconds: number;
  /** How often a host looks whether a snapshot or an upload is due. */
  tickSeconds: number;
  keep: number;
  safeTimestamp: boolean;
  timeoutSeconds: number;
  s3?: S3Spec;
}

export function backupSettingsOf({ services: { etcd } }: Spec): BackupSettings {
  const config = etcd.backup_config;
  const intervalSeconds =
    (config?.interval_hours ?? 0) * 3600 ||
    Math.ceil(secondsOfGoDuration(etcd.creation ?? '')) ||
    DEFAULTS.intervalSeconds;
  return {
    isScheduled: config?.enabled ?? etcd.snapshot ?? true,
    intervalSeconds,
    tickSeconds: Math.min(intervalSeconds, MAX_TICK_SECONDS),
    keep:
      config?.retention ||
      Math.ceil(secondsOfGoDuration(etcd.retention ?? '') / intervalSeconds) ||
      DEFAULTS.keep,
    safeTimestamp: config?.safe_timestamp ?? false,
    timeoutSeconds: config?.timeout || DEFAULTS.timeoutSeconds,
    s3: config?.s3backupconfig,
  };
}

/** How often the home takes a backup unasked, in seconds. Undefined if it takes none. */
export function homeIntervalOf(spec: Spec): number | undefined {
  const { s3, isScheduled, intervalSeconds } = backupSettingsOf(spec);
  return s3 || !isScheduled || isLinked(spec) || hasExternalEtcd(spec) ? undefined : intervalSeconds;
}

/** AWS serves a bucket only at its own region's address. */
export function s3UrlOf({ endpoint, region }: S3Spec): string {
  if (endpoint === 's3.amazonaws.com') return `https://s3.${region}.amazonaws.com`;
  return endpoint.startsWith('http://') ? endpoint : `https://${endpoint}`;
}

/** Clusters may share a folder. */
export function s3PrefixOf({ folder = '' }: S3Spec, cluster: string): string {
  return [...folder.split('/').filter(Boolean), cluster, ''].join('/');
}
