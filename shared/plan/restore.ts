// How a restore differs from any other change: what it refuses, and what it takes the hosts to be.

import { isDeepStrictEqual } from 'node:util';
import type { Fault } from '../base/errors.ts';
import { UNIT_NAMES } from '../host/components/component.ts';
import { etcdMembers, initialCluster } from '../host/components/etcd.ts';
import type { ChosenBackup } from '../model/chosen-backup.ts';
import type { Facts } from '../model/observation.ts';
import type { ClusterKeys } from '../pki/cluster-keys.ts';
import type { BackupContents } from '../pki/recovery-key.ts';
import type { Spec } from '../spec/schema.ts';
import { resolveRelease } from '../spec/versions.ts';
import { flagFaults } from '../validate/flags/check.ts';
import type { Membership } from './etcd/membership.ts';
import { fixedSettingFaults } from './guards.ts';
import { versionFaults } from './upgrade.ts';

/** In the order in which they stop. containerd runs on, and so do the pods. */
export const STOPPED_UNITS = UNIT_NAMES.filter((name) => name !== 'keelson-containerd');

/** Why this spec cannot run the backup's data. */
export function restoreFaults(contents: BackupContents, spec: Spec): Fault[] {
  if (contents.cluster !== spec.cluster_name)
    return [
      {
        cause: `This is a backup of the cluster "${contents.cluster}".`,
        remedy: 'Restore it under that name.',
      },
    ];
  const release = resolveRelease(spec, contents.release);
  return [
    ...fixedSettingFaults(contents.settings, spec),
    ...versionFaults({ from: contents.release, to: release }),
    ...flagFaults(spec, release),
  ];
}

/**
 * A CA or signing key that was rotated away stays away. The data needs only the encryption keys of its time, which
 * the next rotation retires again.
 */
export function withKeysToRead(keys: ClusterKeys, backup: ClusterKeys): ClusterKeys {
  const { entries, active } = keys.encryption;
  const missing = backup.encryption.entries.filter(
    ({ name }) => !entries.some((entry) => entry.name === name),
  );
  // In front, because a rotation under way takes the last entry for its new key.
  return { ...keys, encryption: { entries: [...missing, ...entries], active: active + missing.length } };
}

/** A host as it will be once the restore has stopped it. */
export function whileStopped(facts: Facts): Facts {
  const units = Object.entries(facts.units).map(([name, unit]) => [
    name,
    { ...unit, active: unit.active && !STOPPED_UNITS.some((stopped) => stopped === name) },
  ]);
  return { ...facts, units: Object.fromEntries(units) };
}

export function membershipFrom({ founder }: ChosenBackup, spec: Spec): Membership {
  const members = etcdMembers(spec);
  const staying = members.filter((node) => node.hostname_override === founder);
  const joiners = members.map((node) => node.hostname_override).filter((name) => name !== founder);
  const founding = initialCluster({ ...spec, nodes: staying });
  return { origin: { founding, joiners }, joining: joiners, staying, replaced: [], leaving: [] };
}

/**
 * Ten thousand for each second since 1970, which no cluster writes. Every restore then lands above all that a client has
 * seen, whichever snapshots were restored before.
 */
export function restoredRevision(nowMs: number): number {
  return nowMs * 10;
}

/** RKE's `restore` block asks once. Applying the spec in any other way would use the request up. */
export function pendingRestoreFaults(applied: Spec | undefined, { restore }: Spec): Fault[] {
  if (!restore?.restore || isDeepStrictEqual(restore, applied?.restore)) return [];
  return [
    {
      cause: `The spec asks to restore the snapshot ${restore.snapshot_name}, which has not been done.`,
      remedy: "Run 'keelson up', which restores it, or take `restore` out of the spec.",
    },
  ];
}
