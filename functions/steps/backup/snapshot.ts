import { call } from '../../../shared/base/shell.ts';
import { backupFunctions } from '../../../shared/host/backup-script.ts';
import { tagged } from '../../../shared/host/jobs.ts';
import { snapshotScript } from '../../../shared/operations/takeover/scripts.ts';
import { backupSettingsOf } from '../../../shared/spec/backup-settings.ts';
import * as may from '../../runtime/may.ts';
import { hostStep, tasksFor } from '../../runtime/step.ts';
import { tryToCopyNewest } from './home-backup.ts';

/**
 * Saves and verifies a snapshot on one member's host, before an upgrade, a change of members or a takeover. Without
 * S3, the home gets a copy.
 */
export default hostStep(
  {
    name: 'snapshot',
    title: 'Save snapshot',
    needs: [may.dial, may.readKeys, may.copyBackup],
  },
  async (context, batch) => {
    const { appliedGeneration } = context.cluster;
    const [{ spec, dockerSockets }, { release }, keys] = await Promise.all([
      context.generation(),
      context.generation(appliedGeneration || undefined),
      context.keys(),
    ]);
    return tasksFor(batch, spec.nodes, async (node, name) => {
      const input = { spec, node, release, keys };
      const socket = context.run.inherits && dockerSockets?.[name];
      const script = socket
        ? snapshotScript(input, socket, `before-takeover-${context.run.id}`)
        : `${backupFunctions(input)}\n${call('save_before_change', appliedGeneration)}`;
      const saved = `saved ${tagged(await context.runJob(spec, node, { name: 'snapshot', script }), 'saved')}`;
      return backupSettingsOf(spec).s3 ? saved : `${saved}; ${await tryToCopyNewest(context, spec, node)}`;
    });
  },
);
