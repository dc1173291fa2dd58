// What the steps that copy a backup to the home have in common.

import { isExpected, messageOf, PermanentError } from '../../../shared/base/errors.ts';
import type { Snapshot } from '../../../shared/contract/snapshots.ts';
import { keylessFunctions } from '../../../shared/host/backup-script.ts';
import { listOn } from '../../../shared/operations/backup/catalogue.ts';
import { fetchBackup } from '../../../shared/operations/backup/transfer.ts';
import { isSetAside } from '../../../shared/plan/backup-listings.ts';
import { backupSettingsOf } from '../../../shared/spec/backup-settings.ts';
import type { NodeSpec, Spec } from '../../../shared/spec/schema.ts';
import { present } from '../../runtime/services.ts';
import type { StepContext } from '../../runtime/step-context.ts';

/** For one call of a step, which may have waited as long for the snapshot. */
export const MAX_COPY_SECONDS = 300;
const MAX_FAILURE_LENGTH = 500;

export async function noteNewest({ cluster, store }: StepContext, snapshots: Snapshot[]): Promise<void> {
  const newest = snapshots.find((snapshot) => !isSetAside(snapshot) && (snapshot.hosts[0] || snapshot.inS3));
  const newestBackup = newest && {
    name: newest.name,
    savedAt: newest.savedAt,
    hosts: newest.hosts,
    inS3: newest.inS3,
  };
  await store.clusters.noteBackups(cluster, { newestBackup });
}

/** Keeps the cause for `status`, and returns it. */
export async function noteFailure(context: StepContext, error: unknown): Promise<string> {
  // The remedy is `status`'s to give.
  const [text = ''] = context.redact(messageOf(error)).split('\n');
  const homeBackupFailure = text.slice(0, MAX_FAILURE_LENGTH);
  if (!isExpected(error)) context.services.log('Unexpected error', { run: context.run.id, detail: text });
  await context.store.clusters.noteBackups(context.cluster, { homeBackupFailure });
  return homeBackupFailure;
}

/** Copies from the first host that has it. False if the time was up first. */
export async function copyToHome(
  context: StepContext,
  spec: Spec,
  { name, savedAt, bytes, hosts: [host] }: Snapshot,
  seconds: number,
): Promise<boolean> {
  const { cluster, store, services } = context;
  const node = present(
    spec.nodes.find((each) => each.hostname_override === host),
    "The backup's host",
  );
  const copies = store.copiesOf(cluster);
  await store.clusters.noteBackups(cluster, { homeBackupTriedAt: Date.now() });
  const isWhole = await fetchBackup(
    { name, savedAt, bytes, host: node.hostname_override },
    {
      from: { session: await context.connections(spec).to(node), functions: keylessFunctions(spec, node) },
      copies,
      recoveryKey: present((await context.keys()).recoveryKey, 'The recovery key'),
      deadlineMs: Date.now() + seconds * 1000,
    },
  );
  if (!isWhole) return false;
  const [newest] = await copies.whole();
  const isStillThere = await store.clusters.noteBackups(cluster, {
    homeBackup: newest && { name: newest.name, savedAt: newest.savedAt },
    homeBackupFailure: undefined,
    homeBackupTriedAt: undefined,
  });
  // `destroy` does not wait for a run that holds no lock.
  if (!isStillThere) await copies.deleteAll();
  await services.flush();
  return true;
}

/** For a run that changes the cluster, which a copy may neither fail nor hold up for long. Says what came of it. */
export async function tryToCopyNewest(context: StepContext, spec: Spec, node: NodeSpec): Promise<string> {
  const seconds = Math.min(backupSettingsOf(spec).timeoutSeconds, MAX_COPY_SECONDS);
  try {
    const snapshots = await listOn(context.connections(spec), spec, node);
    const newest = present(
      snapshots.find((snapshot) => !isSetAside(snapshot)),
      'The snapshot',
    );
    await noteNewest(context, snapshots);
    if (await copyToHome(context, spec, newest, seconds)) return `copied ${newest.name} to the home`;
    throw new PermanentError({
      cause: `${newest.name} took longer than the ${seconds} s that a change waits.`,
    });
  } catch (error) {
    return `not copied to the home: ${await noteFailure(context, error)}`;
  }
}
