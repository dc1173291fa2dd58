import { PendingError, PermanentError } from '../../../shared/base/errors.ts';
import { keylessFunctions } from '../../../shared/host/backup-script.ts';
import { etcdMembers } from '../../../shared/host/components/etcd.ts';
import { fenced, runJob } from '../../../shared/host/jobs.ts';
import type { ChosenBackup } from '../../../shared/model/chosen-backup.ts';
import { transitions } from '../../../shared/model/lifecycle.ts';
import { stagingScript } from '../../../shared/operations/backup/restore-scripts.ts';
import {
  type BackupFolder,
  dropSentBackup,
  incomingFile,
  sendBackup,
} from '../../../shared/operations/backup/transfer.ts';
import * as may from '../../runtime/may.ts';
import { present } from '../../runtime/services.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { MAX_COPY_SECONDS } from './home-backup.ts';

async function sendFromHome(
  context: StepContext,
  { name, copyId }: ChosenBackup,
  to: BackupFolder,
): Promise<void> {
  const copies = context.store.copiesOf(context.cluster);
  const copy = (await copies.whole()).find(({ id }) => id === copyId);
  if (!copy)
    throw new PermanentError({
      cause: `Newer backups have just taken the place of ${name} in this home. The cluster was not touched.`,
      remedy: 'Choose another.',
    });
  const deadlineMs = Date.now() + MAX_COPY_SECONDS * 1000;
  if (!(await sendBackup(copy, { to, copies, file: incomingFile(context.run.id), deadlineMs })))
    throw new PendingError(`${name} is still being sent to ${to.session.label}.`);
}

/** The last step of a restore that leaves the cluster as it is. */
export default clusterStep(
  {
    name: 'stage-backup',
    title: 'Unpack backup',
    needs: [may.dial, may.readKeys, may.readCopies, may.listNodes, may.updateNodes, may.updateCluster],
  },
  async (context) => {
    const { cluster, state, store, run } = context;
    const [generation, keys, backup] = await Promise.all([
      context.generation(),
      context.keys(),
      context.backup(),
    ]);
    const members = etcdMembers(generation.spec);
    const node = present(
      members.find((member) => member.hostname_override === backup.founder),
      'The founder',
    );
    const script = stagingScript(
      { ...generation, node, keys },
      (await context.seen(node)).facts,
      backup,
      run.id,
    );
    const session = await context.connections(generation.spec).to(node);
    const writer = context.writer(backup.founder);
    const functions = [keylessFunctions(generation.spec, node), fenced(writer), 'require_current_epoch'].join(
      '\n',
    );
    if (backup.copyId) await sendFromHome(context, backup, { session, functions });
    await runJob(session, writer, { name: 'stage', script });
    if (backup.copyId) await dropSentBackup({ session, functions });

    await store.clusters.update(cluster, {
      ...transitions.beginRestore(),
      health: undefined,
      ...(!run.inherits && { suspension: { at: run.startedAt, by: run.requestedBy, restored: backup.name } }),
    });
    for (const record of (await state.nodes()).filter(({ etcdListed }) => etcdListed)) {
      const etcdListed = members.some((member) => member.hostname_override === record.name);
      await state.updateNode(record.name, { etcdJoined: record.name === backup.founder, etcdListed });
    }
    await context.services.flush();
    return { summary: `${backup.name} is intact, and unpacked on ${backup.founder}` };
  },
);
