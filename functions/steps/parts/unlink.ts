import { faultsOf, PermanentError } from '../../../shared/base/errors.ts';
import { forgetToken, storedToken } from '../../../shared/kube/linked-access.ts';
import { isExported } from '../../../shared/model/lifecycle.ts';
import { removeManager } from '../../../shared/operations/link/manager.ts';
import { removeAgent } from '../../../shared/parts/agent/removal.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Takes Keelson's own objects out of a cluster that it did not build. Flux and the workloads stay. */
export default clusterStep(
  {
    name: 'unlink',
    title: 'Unlink',
    needs: [may.dialLinked, may.deleteKeys],
  },
  async (context) => {
    const { cluster, run, state } = context;
    if (run.unlink && !cluster.linked && cluster.generation > 0) {
      throw new PermanentError({
        cause: 'Keelson built this cluster, so it cannot be unlinked.',
        remedy: 'To remove its agent, take `agent` out of the spec.',
      });
    }
    if (!cluster.linked || isExported(cluster)) return { summary: 'nothing to unlink' };
    const { connection } = (await context.generation()).spec;
    if (!connection || !(await storedToken(state, connection, context.cluster.site)))
      return { summary: 'Keelson has no access, and removes nothing from the cluster' };

    try {
      const kube = await context.kube();
      const summary = await removeAgent(kube, cluster.id);
      await removeManager(kube, cluster.id);
      await forgetToken(state);
      return { summary };
    } catch (error) {
      const faults = faultsOf(error);
      if (run.force) return { summary: `NOT cleaned. ${faults[0]?.cause}` };
      throw new PermanentError(
        faults.map((fault) => ({ ...fault, remedy: `${fault.remedy} If the cluster is gone, add --force.` })),
      );
    }
  },
);
