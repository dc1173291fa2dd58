import { awaitingAssignment } from '../../../shared/operations/fleet/plan-assignment.ts';
import { configureFlux } from '../../../shared/parts/flux/configure.ts';
import * as may from '../../runtime/may.ts';
import { pollingStep } from '../../runtime/polling-step.ts';

/** Installs Flux, removes what the spec has dropped, applies the rest, and waits for it if asked to. */
export default pollingStep(
  {
    name: 'flux',
    title: 'Configure Flux',
    // The keys that it writes and deletes are deploy keys.
    needs: [may.dial, may.readKeys, may.readPlan, may.writeKeys, may.deleteKeys, may.saveReports],
  },
  async (context, poll) => {
    const { cluster, state, run, services } = context;
    const [generation, plan, kube] = await Promise.all([
      context.generation(),
      context.plan(),
      context.kube(),
    ]);
    return configureFlux(
      {
        cluster,
        state,
        generation: awaitingAssignment(generation, run.assignment),
        plan,
        kube,
        isRepair: run.repair ?? false,
        flush: () => services.flush(),
      },
      poll,
    );
  },
);
