import { type Fault, refuse } from '../../../shared/base/errors.ts';
import { counted } from '../../../shared/contract/counted.ts';
import { standingFaults } from '../../../shared/model/lifecycle.ts';
import { OPERATIONS } from '../../../shared/model/operations.ts';
import { batchesOf, FULL_BATCH } from '../../../shared/plan/batches.ts';
import { transitionFaults } from '../../../shared/plan/guards.ts';
import { pendingRestoreFaults } from '../../../shared/plan/restore.ts';
import { isLinked, type Spec } from '../../../shared/spec/schema.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';
import type { StepContext } from '../../runtime/step-context.ts';

async function successionFaults({ state, cluster, run }: StepContext, draft: Spec): Promise<Fault[]> {
  const [stored, applied] = await Promise.all([
    state.generation(),
    state.generation(cluster.appliedGeneration),
  ]);
  return [
    ...transitionFaults(stored, draft, applied, run.upgrade?.pairing),
    ...pendingRestoreFaults(applied?.spec, draft),
  ];
}

/** Refuses a spec that cannot follow the stored one, before any host is dialled. */
export default clusterStep(
  {
    name: 'validate',
    title: 'Validate',
    output: '$.draft',
    needsLock: false,
    needs: [may.readDraft, may.readGeneration],
  },
  async (context) => {
    const draft = await context.draft();
    const { cluster, run } = context;
    // Any other run is judged once it has the lock.
    if (run.operation === 'plan') refuse(standingFaults(cluster, run));
    if (isLinked(draft) && run.skipNodes?.length)
      refuse([{ cause: 'A linked cluster has no hosts to skip.', remedy: 'Leave --skip-node out.' }]);
    if (isLinked(draft) && run.bundle)
      refuse([
        { cause: 'A linked cluster has no hosts to send a bundle to.', remedy: 'Leave --bundle out.' },
      ]);
    if (!run.repair && !context.isRestore && !OPERATIONS[run.operation].readsStateFromHosts)
      refuse(await successionFaults(context, draft));
    const names = draft.nodes.map((node) => node.hostname_override);
    return {
      summary: counted(names.length, 'node'),
      // Each step has a connection of its own to a bastion or a relay, which may limit them or ban whom it refuses.
      hosts: batchesOf(names, names, draft.bastion_host || draft.site ? FULL_BATCH : 1),
      checksFirst: run.checksFirst ?? false,
    };
  },
);
