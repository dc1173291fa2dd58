import { PendingError, PermanentError } from '../../../shared/base/errors.ts';
import { backupFunctions } from '../../../shared/host/backup-script.ts';
import { etcdMembers } from '../../../shared/host/components/etcd.ts';
import { runJob } from '../../../shared/host/jobs.ts';
import { isHomeDue } from '../../../shared/plan/backup-standing.ts';
import { withoutNodes } from '../../../shared/plan/skip-node.ts';
import * as may from '../../runtime/may.ts';
import { runStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';
import { noteFailure, tryToCopyNewest } from './home-backup.ts';

/**
 * The timer's own work, so its retention applies. A step that is repeated finds its snapshot, and saves no other. One
 * with other keys in it will not do, however new: after a recovery, this home may be unable to open it.
 */
const SAVE_NOW = `interval_seconds=60
[[ $(sed -n '2{p;q}' "$folder/$(tail -n 1 "$SCHEDULED").backup") == "$sealed_keys" ]] 2>/dev/null || interval_seconds=0
save_and_upload_if_due`;

async function saveAndCopy(context: StepContext): Promise<string> {
  const { cluster, run } = context;
  const [{ spec, release }, keys] = await Promise.all([context.generation(), context.keys()]);
  const leftAlone = [...(run.skipNodes ?? []), ...(cluster.heldNodes ?? [])];
  let failure: unknown = new PermanentError({ cause: 'Every etcd host is on hold, or was left out.' });
  for (const node of etcdMembers(withoutNodes(spec, leftAlone))) {
    const script = `${backupFunctions({ spec, node, release, keys })}\n${SAVE_NOW}`;
    try {
      const session = await context.connections(spec).to(node);
      await runJob(session, context.writer(node.hostname_override), { name: 'backup', script });
    } catch (error) {
      if (error instanceof PendingError) throw error;
      failure = error;
      continue;
    }
    return tryToCopyNewest(context, spec, node);
  }
  return `none was saved: ${await noteFailure(context, failure)}`;
}

/** Leaves the home with a recent backup, also where no schedule ever runs. Otherwise it dials no host. */
export default runStep(
  {
    name: 'keep-backup',
    title: 'Keep a backup',
    needs: [may.dial, may.readKeys, may.copyBackup],
  },
  async (context) => {
    const { cluster, run } = context;
    const isDue =
      !run.scheduled &&
      !cluster.linked &&
      isHomeDue(cluster, (await context.generation()).spec, Date.now()) &&
      (await context.keys()).recoveryKey !== undefined;
    if (!isDue) return { summary: 'none is due' };
    await context.report('started', '');
    const summary = await saveAndCopy(context);
    await context.report('done', summary);
    return { summary };
  },
);
