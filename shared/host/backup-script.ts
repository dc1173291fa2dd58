import { assign } from '../base/shell.ts';
import { type ClusterKeys, UNISSUED_KEYS } from '../pki/cluster-keys.ts';
import { derivedKey, sealContents } from '../pki/recovery-key.ts';
import { backupSettingsOf, s3PrefixOf, s3UrlOf } from '../spec/backup-settings.ts';
import { fixedSettingsOf } from '../spec/fixed-settings.ts';
import type { NodeSpec, Spec } from '../spec/schema.ts';
import { type Release, resolveRelease } from '../spec/versions.ts';
import { proxyEnvironment } from './proxy.ts';
import backupScript from './scripts/backup.sh?raw';
import curlScript from './scripts/curl.sh?raw';
import fenceScript from './scripts/fence.sh?raw';
import hmacScript from './scripts/hmac.sh?raw';
import s3Script from './scripts/s3.sh?raw';

export const BACKUP_FOLDER = '/var/lib/keelson/snapshots';

export interface BackupInput {
  spec: Spec;
  node: NodeSpec;
  /** The versions that wrote the data. */
  release: Release;
  /** Without a recovery key among them, the script can list and find backups, and no more. */
  keys: ClusterKeys;
  /** By default, the present one. */
  backupFormat?: number;
}

/** Leaves out what a rotation notes after its last change to the hosts, which would otherwise show as drift. */
function withoutProgress({ rotation, ...keys }: ClusterKeys): ClusterKeys {
  const hasTwoKeys = rotation?.stage === 'trusted' || rotation?.stage === 'active';
  return hasTwoKeys ? { ...keys, rotation: { ...rotation, activeSince: undefined } } : keys;
}

export function cipherVariables(recoveryKey: string): Record<string, string> {
  return {
    data_key: derivedKey(recoveryKey, 'data').toString('hex'),
    mac_key: derivedKey(recoveryKey, 'mac').toString('hex'),
  };
}

function keyVariables({ spec, release, keys, backupFormat }: BackupInput): Record<string, string> {
  const { recoveryKey } = keys;
  if (!recoveryKey) return {};
  const contents = {
    cluster: spec.cluster_name ?? '',
    keys: withoutProgress(keys),
    release,
    settings: fixedSettingsOf(spec),
  };
  return { sealed_keys: sealContents(recoveryKey, contents, backupFormat), ...cipherVariables(recoveryKey) };
}

/** The functions of backup.sh, set up for one host. The timer and the steps run the same. */
export function backupFunctions(input: BackupInput): string {
  const { spec, node } = input;
  const { s3, ...settings } = backupSettingsOf(spec);
  const variables = assign({
    folder: BACKUP_FOLDER,
    node_name: node.hostname_override,
    interval_seconds: settings.intervalSeconds,
    timeout_seconds: settings.timeoutSeconds,
    keep: settings.keep,
    time_format: settings.safeTimestamp ? '%FT%H-%M-%SZ' : '%FT%TZ',
    ...keyVariables(input),
    s3_url: s3 ? s3UrlOf(s3) : '',
    ...(s3 && {
      s3_bucket: s3.bucket_name,
      s3_prefix: s3PrefixOf(s3, spec.cluster_name ?? ''),
      s3_region: s3.region,
      s3_access_key: s3.access_key ?? '',
      s3_secret_key: s3.secret_key ?? '',
      proxy_environment: proxyEnvironment(spec, s3UrlOf(s3)),
      trusted_ca: [spec.trusted_ca, s3.custom_ca].filter(Boolean).join('\n'),
    }),
  });
  return [variables, fenceScript, curlScript, hmacScript, s3Script, backupScript].join('\n');
}

/** Enough to list backups and to move them, and not to save or open one. */
export function keylessFunctions(spec: Spec, node: NodeSpec): string {
  return backupFunctions({ spec, node, release: resolveRelease(spec), keys: UNISSUED_KEYS });
}
