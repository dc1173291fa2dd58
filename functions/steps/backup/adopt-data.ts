import pMap from 'p-map';
import { counted } from '../../../shared/contract/counted.ts';
import { isManaged } from '../../../shared/kube/node-metadata.ts';
import { deleteNode, listNodes } from '../../../shared/kube/nodes.ts';
import { requireReadableSecrets } from '../../../shared/operations/takeover/cluster.ts';
import { holdFlux } from '../../../shared/parts/flux/hold.ts';
import * as may from '../../runtime/may.ts';
import { clusterStep } from '../../runtime/step.ts';

const NODES_AT_ONCE = 20;

/** Runs once an API server is back and before any kubelet is, so that Flux has had no chance to act. */
export default clusterStep(
  {
    name: 'adopt-data',
    title: 'Hold Flux and forget nodes',
    needs: [may.dial, may.readKeys],
  },
  async (context) => {
    const [{ spec, flux }, kube, backup] = await Promise.all([
      context.generation(),
      context.kube(),
      context.backup(),
    ]);
    const isFromRke = context.run.inherits !== undefined;
    if (isFromRke) await requireReadableSecrets(kube);
    if (flux) await holdFlux(kube, `restored from ${backup.name}`);
    const names = new Set(spec.nodes.map((node) => node.hostname_override));
    const gone = [...(await listNodes(kube))].filter(
      ([name, live]) => (isFromRke || isManaged(live)) && !names.has(name),
    );
    await pMap(gone, ([name]) => deleteNode(kube, name), { concurrency: NODES_AT_ONCE });
    return {
      summary: `${flux ? 'Flux is on hold; ' : ''}${counted(gone.length, 'node')} of the backup forgotten`,
    };
  },
);
