import { PermanentError } from '../../../shared/base/errors.ts';
import { rotationStatusSchema } from '../../../shared/contract/rotation.ts';
import { etcdMembers } from '../../../shared/host/components/etcd.ts';
import { trialFault } from '../../../shared/model/trial.ts';
import {
  chooseSnapshot,
  isIntactOn,
  readCatalogue,
  readSealedKeys,
} from '../../../shared/operations/backup/catalogue.ts';
import { sealedKeysOf } from '../../../shared/operations/backup/transfer.ts';
import { lineageOf, openContents } from '../../../shared/pki/recovery-key.ts';
import { restoreFaults } from '../../../shared/plan/restore.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Finds the backup and opens its keys, before any host is written to. */
export default clusterStep(
  {
    name: 'open-backup',
    title: 'Open backup',
    needs: [
      may.dial,
      may.readKeys,
      may.readCopies,
      may.writeKeys,
      may.updateCluster,
      { put: ['RUN#*'], seal: ['spec'] },
    ],
  },
  async (context) => {
    const { cluster, state, data, run } = context;
    const draft = await context.draft();
    if (cluster.takeover && (await data.draft())) throw new PermanentError(trialFault(cluster));
    const [given, stored] = [await data.recoveryKey(), (await state.keys())?.recoveryKey];
    const recoveryKey = !given || (stored && lineageOf(stored).includes(given)) ? stored : given;
    if (!recoveryKey) {
      throw new PermanentError({
        cause: 'This home has no recovery key for the cluster.',
        remedy: "Give the one that 'keelson snapshot key' printed, with --recovery-key-file.",
      });
    }

    const connections = context.connections(draft);
    const copies = context.store.copiesOf(cluster);
    const inHome = await copies.whole();
    const { name, hosts, ...snapshot } = chooseSnapshot(
      await readCatalogue(connections, draft, inHome),
      present(run.snapshot, 'The name'),
    );
    const members = etcdMembers(draft);
    const node = present(
      members.find((member) => hosts.includes(member.hostname_override)) ?? members[0],
      'A member',
    );
    const kept = snapshot.inHome ? inHome.find((each) => each.name === name) : undefined;
    // A disk that is failing may still list its files.
    const isOnHost =
      hosts.length > 0 && (!kept || (await isIntactOn(connections, draft, node, { name, recoveryKey })));
    const copy = isOnHost ? undefined : kept;
    const source = { name, isInS3: !isOnHost && !copy, copyId: copy?.id };
    const sealedKeys = await (copy
      ? sealedKeysOf(copies, copy)
      : readSealedKeys(connections, draft, node, source));
    const contents = openContents(recoveryKey, sealedKeys);
    const faults = restoreFaults(contents, draft);
    if (faults.length > 0) throw new PermanentError(faults);

    if (cluster.appliedGeneration === 0) {
      // The backup may be from before the key was rotated, and the old one must not come back.
      await state.putKeys({ ...contents.keys, recoveryKey });
      const rotation = rotationStatusSchema.optional().parse(contents.keys.rotation);
      await context.store.clusters.update(cluster, { rotation, recoveryKeyReadAt: run.startedAt });
    }
    await data.putBackup({
      ...source,
      founder: node.hostname_override,
      sealedKeys,
      release: contents.release,
    });
    const elsewhere = copy ? 'this home' : 'S3';
    return { summary: `${name}, from ${isOnHost ? node.hostname_override : elsewhere}` };
  },
);
