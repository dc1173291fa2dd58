import { assign, call } from '../../base/shell.ts';
import { artifactsOf, binOf } from '../../host/artifacts.ts';
import {
  BACKUP_FOLDER,
  type BackupInput,
  backupFunctions,
  cipherVariables,
} from '../../host/backup-script.ts';
import { CONTAINERD_SOCKET } from '../../host/components/component.ts';
import { memberName, peerUrl } from '../../host/components/etcd.ts';
import { downloadCommands } from '../../host/provision.ts';
import restoreScript from '../../host/scripts/restore.sh?raw';
import type { ChosenBackup } from '../../model/chosen-backup.ts';
import type { Generation } from '../../model/generation.ts';
import type { Facts } from '../../model/observation.ts';
import { keyThatOpens } from '../../pki/recovery-key.ts';
import { restoredRevision, STOPPED_UNITS } from '../../plan/restore.ts';
import { incomingFile } from './transfer.ts';

/** Checks the backup and unpacks it on the founder. The run's id keeps the new cluster's members from meeting the old ones. */
export function stagingScript(
  input: BackupInput & Generation,
  facts: Facts,
  backup: ChosenBackup,
  runId: string,
): string {
  const { node, release } = input;
  const etcdBin = binOf('etcd', release.versions.etcd);
  const etcd = artifactsOf(node, release, facts).filter(({ name }) => name === 'etcd');
  const key = input.keys.recoveryKey && keyThatOpens(input.keys.recoveryKey, backup.sealedKeys);
  const file = `${BACKUP_FOLDER}/${backup.copyId ? incomingFile(runId) : `${backup.name}.backup`}`;
  return [
    // Hosts that were built before Keelson took backups lack it.
    `if ! ${call('test', '-x', `${etcdBin}/etcdutl`)}; then (`,
    ...downloadCommands(input, etcd),
    ') fi',
    backupFunctions(input),
    // The backup may be from before the recovery key was rotated.
    assign({ etcd_bin: etcdBin, ...(key && cipherVariables(key)) }),
    restoreScript,
    backup.sealedKeys
      ? call('open_backup', backup.name, backup.isInS3 ? 'yes' : '', file)
      : call('open_rke_snapshot', backup.name),
    call(
      'stage',
      restoredRevision(Date.now()),
      `--name=${memberName(node)}`,
      `--initial-cluster=${memberName(node)}=${peerUrl(node)}`,
      `--initial-advertise-peer-urls=${peerUrl(node)}`,
      `--initial-cluster-token=${runId}`,
    ),
  ].join('\n');
}

interface Replacement {
  isFounder: boolean;
  /** The name for the data that the host holds now. */
  savedAs: string;
  /** The version whose `ctr` stops Flux's controllers. Absent for a cluster without Flux. */
  containerd?: string;
}

/** Stops one host's part of the cluster and saves its etcd data. The founder then puts the backup in its place. */
export function replacementScript(
  input: BackupInput,
  facts: Facts,
  { isFounder, savedAs, containerd }: Replacement,
): string {
  const hasEtcd = 'etcd' in facts.units || input.node.role.includes('etcd');
  return [
    // Other hosts are not given the backups' keys.
    hasEtcd ? backupFunctions(input) : '',
    restoreScript,
    call('stop_cluster', ...STOPPED_UNITS),
    containerd
      ? call(
          'stop_flux',
          `${binOf('containerd', containerd)}/ctr`,
          '--address',
          CONTAINERD_SOCKET,
          '--namespace',
          'k8s.io',
        )
      : '',
    hasEtcd ? call(isFounder ? 'take_staged_data' : 'set_data_aside', savedAs) : '',
  ].join('\n');
}
