import { PermanentError } from '../../../shared/base/errors.ts';
import { KubeClient } from '../../../shared/kube/client.ts';
import { identify } from '../../../shared/kube/linked.ts';
import { dialLinked, storeToken, withoutCredential } from '../../../shared/kube/linked-access.ts';
import { applyManager } from '../../../shared/operations/link/manager.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

/** Trades the user's credential, which may expire within minutes, for one that later runs can use. */
export default clusterStep(
  {
    name: 'enrol',
    title: 'Obtain access',
    needs: [may.readDraft, may.dialLinked, may.writeKeys],
  },
  async (context) => {
    const { cluster, state } = context;
    const draft = await context.draft();
    const { connection } = draft;
    if (!connection) return { summary: 'the cluster is never dialled' };

    const { site } = context.connections(draft);
    const token = await applyManager(await dialLinked(state, connection, site), cluster.id);
    await storeToken(state, connection, token, site?.name);
    await context.services.flush();
    await identify(await KubeClient.direct({ ...withoutCredential(connection), token }, site)).catch(
      (error: unknown) => {
        if (!(error instanceof PermanentError)) throw error;
        throw new PermanentError({
          cause: `The cluster's own service-account token is not accepted there. ${error.faults[0]?.cause}`,
          remedy:
            "If a gateway with logins of its own is in the way, link by the API server's address, or with --external.",
        });
      },
    );
    return { summary: 'service account kube-system/keelson-manager' };
  },
);
