import { chooseSnapshot, readCatalogue, readSealedKeys } from '../shared/backup/catalogue.ts';
import { openContents } from '../shared/backup/recovery-key.ts';
import { restoreFaults } from '../shared/backup/restore.ts';
import { rotationStatusSchema } from '../shared/contract/rotation.ts';
import { PermanentError } from '../shared/errors.ts';
import { etcdMembers } from '../shared/host/components/etcd.ts';
import { trialFault } from '../shared/takeover/trial.ts';
import { present } from './services.ts';
import { clusterStep } from './step.ts';

/** Finds the backup and opens its keys, before any host is written to. */
export const handler = clusterStep('open-backup', async (context) => {
  const { cluster, state, data, run } = context;
  const draft = await context.draft();
  if (cluster.takeover && (await data.draft())) throw new PermanentError(trialFault(cluster));
  const recoveryKey = (await data.recoveryKey()) ?? (await state.keys())?.recoveryKey;
  if (!recoveryKey) {
    throw new PermanentError({
      cause: 'This home has no recovery key for the cluster.',
      remedy: "Give the one that 'keelson snapshot key' printed, with --recovery-key-file.",
    });
  }

  const connections = context.connections(draft);
  const { name, hosts } = chooseSnapshot(
    await readCatalogue(connections, draft),
    present(run.snapshot, 'The name'),
  );
  const members = etcdMembers(draft);
  const node = present(
    members.find((member) => hosts.includes(member.hostname_override)) ?? members[0],
    'A member',
  );
  const source = { name, isInS3: hosts.length === 0 };
  const sealedKeys = await readSealedKeys(connections, draft, node, source);
  const contents = openContents(recoveryKey, sealedKeys);
  const faults = restoreFaults(contents, draft);
  if (faults.length > 0) throw new PermanentError(faults);

  if (cluster.appliedGeneration === 0) {
    await state.putKeys(contents.keys);
    const rotation = rotationStatusSchema.optional().parse(contents.keys.rotation);
    await context.store.clusters.update(cluster, { rotation, recoveryKeyReadAt: run.startedAt });
  }
  await data.putBackup({ ...source, founder: node.hostname_override, sealedKeys, release: contents.release });
  return { summary: `${name}, from ${source.isInS3 ? 'S3' : node.hostname_override}` };
});
