// Finds backups, on the etcd hosts, in S3 and in the home. It writes nothing.

import { type Fault, faultsOf, isExpected, PermanentError } from '../../base/errors.ts';
import { assign, call } from '../../base/shell.ts';
import { LATEST_SNAPSHOT, type Snapshot } from '../../contract/snapshots.ts';
import { BACKUP_FOLDER, cipherVariables, keylessFunctions } from '../../host/backup-script.ts';
import { etcdMembers } from '../../host/components/etcd.ts';
import { outputOf, tagged } from '../../host/jobs.ts';
import type { ChosenBackup } from '../../model/chosen-backup.ts';
import { keyThatOpens } from '../../pki/recovery-key.ts';
import { isSetAside, mergeListings } from '../../plan/backup-listings.ts';
import { backupSettingsOf } from '../../spec/backup-settings.ts';
import { hasExternalEtcd, type NodeSpec, type Spec } from '../../spec/schema.ts';
import type { Connections } from '../../ssh/connections.ts';
import type { Original } from '../../store/backup-copies.ts';

const TIMEOUT_MS = 180_000;

export interface Catalogue {
  /** Newest first. */
  snapshots: Snapshot[];
  /** The places that could not be searched. */
  faults: Fault[];
}

/** Runs one function of backup.sh on a host. */
async function ask(connections: Connections, spec: Spec, node: NodeSpec, command: string): Promise<string> {
  const session = await connections.to(node);
  const functions = keylessFunctions(spec, node);
  const result = await session.run([functions, 'set -e', command].join('\n'), { timeoutMs: TIMEOUT_MS });
  return outputOf(session.label, result);
}

export async function listOn(connections: Connections, spec: Spec, node: NodeSpec): Promise<Snapshot[]> {
  const lines = tagged(await ask(connections, spec, node, 'list_here'), 'found');
  return mergeListings([{ host: node.hostname_override, lines }]);
}

export function membersWithSnapshots(spec: Spec): NodeSpec[] {
  if (!hasExternalEtcd(spec)) return etcdMembers(spec);
  throw new PermanentError({
    cause: 'Keelson does not back up or restore an external etcd.',
    remedy: 'Use etcdctl and etcdutl where it runs.',
  });
}

/** `copies` are those that the home holds. */
export async function readCatalogue(
  connections: Connections,
  spec: Spec,
  copies: Original[],
): Promise<Catalogue> {
  const faults: Fault[] = [];
  const list = (node: NodeSpec, command: string): Promise<string | undefined> =>
    ask(connections, spec, node, command).catch((error: unknown) => void faults.push(...faultsOf(error)));
  const members = membersWithSnapshots(spec);
  const outputs = await Promise.all(members.map((node) => list(node, 'list_here')));
  const via = members.find((_, index) => outputs[index] !== undefined);
  if (!via && copies.length === 0) throw new PermanentError(faults);

  const listings = members.map((node, index) => ({
    host: node.hostname_override,
    lines: tagged(outputs[index] ?? '', 'found'),
  }));
  const inS3 = via && backupSettingsOf(spec).s3 && (await list(via, 'list_s3'));
  return { snapshots: mergeListings([...listings, { lines: tagged(inS3 ?? '', 'found') }], copies), faults };
}

/** `latest` is refused while any place is unsearched, since the newest may be there. */
export function chooseSnapshot({ snapshots, faults }: Catalogue, name: string): Snapshot {
  const isWanted = (snapshot: Snapshot): boolean =>
    name === LATEST_SNAPSHOT ? faults.length === 0 && !isSetAside(snapshot) : snapshot.name === name;
  const chosen = snapshots.find(isWanted);
  if (chosen) return chosen;
  const newest = snapshots.slice(0, 10).map((snapshot) => snapshot.name);
  throw new PermanentError([
    ...faults,
    {
      cause: `No snapshot "${name}" was found on the etcd hosts, in S3 or in this home.`,
      remedy:
        newest.length > 0
          ? `Name one. The newest are: ${newest.join(', ')}.`
          : "Check the spec's cluster_name and s3backupconfig.",
    },
  ]);
}

export async function readSealedKeys(
  connections: Connections,
  spec: Spec,
  node: NodeSpec,
  { name, isInS3 }: Pick<ChosenBackup, 'name' | 'isInS3'>,
): Promise<string> {
  return (
    tagged(await ask(connections, spec, node, call('report_head', name, isInS3 ? 'yes' : '')), 'keys')[0] ??
    ''
  );
}

/** Whether the host's file of that name opens, and matches its HMAC. */
export async function isIntactOn(
  connections: Connections,
  spec: Spec,
  node: NodeSpec,
  { name, recoveryKey }: { name: string; recoveryKey: string },
): Promise<boolean> {
  try {
    const key = keyThatOpens(
      recoveryKey,
      await readSealedKeys(connections, spec, node, { name, isInS3: false }),
    );
    if (!key) return false;
    const check = call('is_intact', `${BACKUP_FOLDER}/${name}.backup`);
    await ask(connections, spec, node, `${assign(cipherVariables(key))}\n${check}`);
    return true;
  } catch (error) {
    if (isExpected(error)) return false;
    throw error;
  }
}
